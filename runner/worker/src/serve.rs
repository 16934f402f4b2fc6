//! Running one call on a driver in this process.

use std::io::{self, Write};

use harness_kernels::{Api, Error, Session, Status};
use harness_model::{CheckCall, Metric, Reply, Verb};

/// One driver, which is loaded at the first call.
pub(crate) struct LazySession {
    api: Api,
    plants: Vec<String>,
    session: Option<Session>,
}

impl LazySession {
    pub fn new(api: Api, plants: Vec<String>) -> Self {
        Self {
            api,
            plants,
            session: None,
        }
    }

    pub fn serve(&mut self, call: &CheckCall, out: &mut dyn Write) -> Reply {
        let err = &mut io::stderr();
        let session = match &mut self.session {
            Some(session) => session,
            unopened => match Session::new(self.api, &self.plants) {
                Ok(session) => unopened.insert(session),
                Err(error) => {
                    let status = match error {
                        Error::NoDevice(_) => Status::NoSuchDevice,
                        _ => Status::Wrong,
                    };
                    let text = format!("{}: {error}", self.api);
                    let _ = writeln!(err, "{text}");
                    return Reply {
                        cause: text.lines().next().unwrap_or_default().into(),
                        ..Reply::of_check(status.code())
                    };
                }
            },
        };
        let serve = match call.verb {
            Verb::Check => Session::check,
            Verb::Launch => Session::launch,
        };
        let status = serve(session, &call.devices, &call.arguments, out, err);
        let observed = session.take_observations();
        let metrics = (observed.metrics.into_iter())
            .filter(|(_, value, _)| value.is_finite())
            .map(|(name, value, unit)| {
                let unit = unit.to_owned();
                (name, Metric { value, unit })
            });
        Reply {
            remark: observed.remark,
            cause: observed.cause,
            metrics: metrics.collect(),
            details: observed.details,
            ..Reply::of_check(status.code())
        }
    }
}
