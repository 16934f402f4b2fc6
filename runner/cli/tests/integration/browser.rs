//! A headless Chromium that a test drives through the DevTools protocol, over a pipe.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::{Project, tool};

const OPTIONS: &str = "--headless --disable-gpu --no-first-run --disable-quic --disable-sync \
    --disable-background-networking --disable-component-update --remote-debugging-pipe --window-size=900,700";

pub struct Browser<'a> {
    project: &'a Project,
    child: Child,
    replies: BufReader<ChildStdout>,
    session: Option<Value>,
    calls: u64,
}

impl<'a> Browser<'a> {
    /// `None` if Chromium is not installed.
    pub fn start(project: &'a Project) -> Option<Self> {
        tool("chromium")?;
        // The protocol wants descriptors 3 and 4, and `timeout` ends a browser that hangs.
        let mut child = Command::new("sh")
            .args([
                "-c",
                r#"exec timeout 600 chromium "$@" 3<&0 4>&1 >/dev/null 2>&1"#,
                "sh",
            ])
            .args(OPTIONS.split_whitespace())
            .arg("--host-resolver-rules=MAP * ~NOTFOUND")
            .args(
                rustix::process::geteuid()
                    .is_root()
                    .then_some("--no-sandbox"),
            )
            .arg(format!(
                "--user-data-dir={}",
                project.path("profile").display()
            ))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut browser = Self {
            project,
            replies: BufReader::new(child.stdout.take().unwrap()),
            child,
            session: None,
            calls: 0,
        };
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let wanted = json!({"targetId": target["targetId"], "flatten": true});
        browser.session = Some(browser.call("Target.attachToTarget", wanted)["sessionId"].take());
        Some(browser)
    }

    /// The call's result, or null if it failed, as it does while a page is being replaced.
    fn call(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        let mut message = json!({"id": self.calls, "method": method, "params": params});
        if let Some(session) = &self.session {
            message["sessionId"] = session.clone();
        }
        write!(self.child.stdin.as_ref().unwrap(), "{message}\0").unwrap();
        loop {
            let mut reply = Vec::new();
            self.replies.read_until(0, &mut reply).unwrap();
            assert_eq!(reply.pop(), Some(0), "Chromium ended during {method}");
            let mut reply: Value = serde_json::from_slice(&reply).unwrap();
            if reply["id"] == self.calls {
                return reply["result"].take();
            }
        }
    }

    /// The value of a script, in which `$` and `$$` find elements and `texts` their texts.
    pub fn value(&mut self, script: &str) -> Value {
        let expression = format!(
            "{{ const $ = (s, e = document) => e.querySelector(s), $$ = (s, e = document) => [...e.querySelectorAll(s)],
                texts = (s, e) => $$(s, e).map((found) => found.textContent); {script} }}"
        );
        let params = json!({"expression": expression, "returnByValue": true, "userGesture": true});
        let mut result = self.call("Runtime.evaluate", params);
        assert!(result["exceptionDetails"].is_null(), "{script}: {result}");
        result["result"]["value"].take()
    }

    pub fn wait_for(&mut self, condition: &str) {
        let start = Instant::now();
        while self.value(condition) != true {
            assert!(
                start.elapsed() < Duration::from_secs(240),
                "never: {condition}"
            );
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    fn load(&mut self, method: &str, params: Value) {
        self.value("window.isOld = true");
        self.call(method, params);
        self.wait_for("!window.isOld && document.readyState === 'complete'");
    }

    /// Opens a file of the project.
    pub fn open(&mut self, page: &str) {
        let url = format!("file://{}", self.project.path(page).display());
        self.load("Page.navigate", json!({ "url": url }));
    }

    pub fn reload(&mut self) {
        self.load("Page.reload", json!({}));
    }

    pub fn back(&mut self) {
        self.value("window.wentBack = false; addEventListener('popstate', () => window.wentBack = true); history.back()");
        self.wait_for("window.wentBack");
    }

    pub fn click(&mut self, selector: &str) {
        self.value(&format!("$({}).click()", json!(selector)));
    }

    /// Types into a field, or chooses from a list.
    pub fn set(&mut self, selector: &str, value: &str) {
        let (selector, value) = (json!(selector), json!(value));
        self.value(&format!("$({selector}).value = {value}; $({selector}).dispatchEvent(new Event('input', {{bubbles: true}}))"));
    }

    pub fn text(&mut self, selector: &str) -> Value {
        self.value(&format!("$({}).textContent", json!(selector)))
    }
}

impl Drop for Browser<'_> {
    /// Chromium ends when its pipe is closed.
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        let _ = self.child.wait();
    }
}
