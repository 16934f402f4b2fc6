//! How a description stores the values that JSON lacks: `#[serde(with = "stored")]`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use harness_model::text;
use harness_plan::Stage;
use regex::Regex;
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub trait Stored: Sized {
    type Json: Serialize + DeserializeOwned;
    fn store(&self) -> Self::Json;
    fn load(json: Self::Json) -> Result<Self, String>;
}

pub fn serialize<T: Stored, S: Serializer>(value: &T, out: S) -> Result<S::Ok, S::Error> {
    value.store().serialize(out)
}

pub fn deserialize<'de, T: Stored, D: Deserializer<'de>>(input: D) -> Result<T, D::Error> {
    T::load(T::Json::deserialize(input)?).map_err(D::Error::custom)
}

macro_rules! stored {
    ($type:ty as $json:ty, $store:expr, $load:expr) => {
        impl Stored for $type {
            type Json = $json;

            fn store(&self) -> $json {
                let store: fn(&Self) -> $json = $store;
                store(self)
            }

            fn load(json: $json) -> Result<Self, String> {
                let load: fn($json) -> Result<Self, String> = $load;
                load(json)
            }
        }
    };
}

stored! { OsString as String, |word| text::embed(word), |word| Ok(text::to_os(&word)) }
stored! { PathBuf as String, |path| text::embed(path), |path| Ok(text::to_os(&path).into()) }
stored! { Stage as String, |stage| stage.name().into(), |name| Ok(name.parse()?) }
stored! {
    Regex as String,
    Regex::to_string,
    |pattern| Regex::new(&pattern).map_err(|error| error.to_string())
}
stored! {
    Duration as f64,
    Duration::as_secs_f64,
    |seconds| Duration::try_from_secs_f64(seconds).map_err(|error| error.to_string())
}

impl<T: Stored> Stored for Option<T> {
    type Json = Option<T::Json>;

    fn store(&self) -> Self::Json {
        self.as_ref().map(T::store)
    }

    fn load(json: Self::Json) -> Result<Self, String> {
        json.map(T::load).transpose()
    }
}

impl<T: Stored> Stored for Vec<T> {
    type Json = Vec<T::Json>;

    fn store(&self) -> Self::Json {
        self.iter().map(T::store).collect()
    }

    fn load(json: Self::Json) -> Result<Self, String> {
        json.into_iter().map(T::load).collect()
    }
}
