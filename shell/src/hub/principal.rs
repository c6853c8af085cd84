//! Whose a task is. A caller has the shares, and each of its subjects has tasks of its own.

use a2a_mote_core::model::{CallerId, Subject};
use a2a_mote_core::node::Summary;

use super::{Directory, Hub};
use crate::base::features::OAUTH;

/// No caller's name has it.
const SEPARATOR: char = '/';

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Principal {
    pub(crate) caller: CallerId,
    pub(crate) subject: Subject,
}

impl From<CallerId> for Principal {
    fn from(caller: CallerId) -> Self {
        Self { caller, subject: Subject::NONE }
    }
}

impl Principal {
    /// `CALLER`, or `CALLER/SUBJECT`. The task database and a gateway's devices keep it, so it must
    /// never change.
    pub(crate) fn named(self, caller: &str) -> String {
        if self.subject.is_none() {
            caller.to_owned()
        } else {
            format!("{caller}{SEPARATOR}{}", self.subject)
        }
    }
}

impl Directory {
    /// Reads what [`Principal::named`] writes.
    pub(crate) fn find_principal(&self, name: &str) -> Option<Principal> {
        let (name, subject) = match name.split_once(SEPARATOR).filter(|_| OAUTH) {
            Some((name, digest)) => (name, Subject::from_digest(&hex::decode(digest).ok()?)?),
            None => (name, Subject::NONE),
        };
        Some(Principal { caller: self.find_caller(|known| known.name == name)?, subject })
    }
}

impl Hub {
    /// For a task that is in the store.
    pub(crate) fn principal_of(&self, task: &Summary) -> Principal {
        let subject = OAUTH.then(|| self.locked(|locked| locked.node.subject_of(task)));
        Principal { caller: task.caller, subject: subject.flatten().unwrap_or_default() }
    }
}
