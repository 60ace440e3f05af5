//! What tells one variable from another.

use std::any::Any;
use std::fmt::{self, Debug, Display};
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use rustc_hash::FxBuildHasher;

trait Value: Any + Display + Send + Sync {
    fn equals(&self, other: &dyn Any) -> bool;
    fn digest(&self) -> u64;
}

impl<T: Any + Display + Send + Sync + Eq + Hash> Value for T {
    fn equals(&self, other: &dyn Any) -> bool {
        other.downcast_ref() == Some(self)
    }

    fn digest(&self) -> u64 {
        FxBuildHasher.hash_one(self)
    }
}

/// What a variable stands for, as a value of the caller's own type. It displays as the variable's name.
#[derive(Clone)]
pub struct Key(Arc<dyn Value>);

impl Key {
    /// Equal values give equal keys.
    pub fn new(value: impl Any + Display + Send + Sync + Eq + Hash) -> Self {
        Self(Arc::new(value))
    }

    /// The value, if it has this type.
    pub fn get<T: Any>(&self) -> Option<&T> {
        (&*self.0 as &dyn Any).downcast_ref()
    }

    /// The key of a helper variable that belongs to this one.
    pub fn suffixed(&self, suffix: &'static str) -> Self {
        Self::new(Suffixed(self.clone(), suffix))
    }
}

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        self.0.equals(&*other.0)
    }
}

impl Eq for Key {}

impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.digest());
    }
}

impl Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(PartialEq, Eq, Hash)]
struct Suffixed(Key, &'static str);

impl Display for Suffixed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.0, self.1)
    }
}
