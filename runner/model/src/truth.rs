//! Three-valued logic: a probe that failed or a version that is not known is neither true nor false.

use std::fmt;
use std::ops::Not;

/// What kept a condition from being decided.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// The device did not answer for this feature.
    Aspect(String),
    /// This comparison depends on a version, or a digit of one, that is not known.
    Version(String),
    /// The inventory does not say which devices can reach each other.
    Peers,
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Aspect(name) => write!(f, "it is not known whether the device has {name}"),
            Self::Version(test) => write!(f, "the version is not known well enough for `{test}`"),
            Self::Peers => f.write_str("it is not known whether the devices have peer access"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Truth {
    True,
    False,
    Unknown(Doubt),
}

impl Truth {
    pub fn is_true(&self) -> bool {
        *self == Self::True
    }

    pub fn is_false(&self) -> bool {
        *self == Self::False
    }

    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::False, _) | (_, Self::False) => Self::False,
            (Self::True, other) | (other, Self::True) => other,
            // An unknown aspect stops a test and an unknown version does not, so it must survive.
            (aspect @ Self::Unknown(Doubt::Aspect(_)), _) => aspect,
            (_, other) => other,
        }
    }

    pub fn or(self, other: Self) -> Self {
        !(!self).and(!other)
    }

    pub fn all(truths: impl IntoIterator<Item = Self>) -> Self {
        truths.into_iter().fold(Self::True, Self::and)
    }

    pub fn any(truths: impl IntoIterator<Item = Self>) -> Self {
        truths.into_iter().fold(Self::False, Self::or)
    }
}

impl Not for Truth {
    type Output = Self;

    fn not(self) -> Self {
        match self {
            Self::True => Self::False,
            Self::False => Self::True,
            unknown => unknown,
        }
    }
}

impl From<bool> for Truth {
    fn from(value: bool) -> Self {
        if value { Self::True } else { Self::False }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_known_side_decides_where_it_can() {
        let aspect = || Truth::Unknown(Doubt::Aspect("aspect-fp64".into()));
        let version = || Truth::Unknown(Doubt::Version("driver < 6".into()));
        assert_eq!(Truth::False.and(aspect()), Truth::False);
        assert_eq!(aspect().or(Truth::True), Truth::True);
        assert_eq!(Truth::True.and(aspect()), aspect());
        assert_eq!(!aspect(), aspect());
        assert_eq!(version().and(aspect()), aspect());
        assert_eq!(aspect().or(version()), aspect());
    }
}
