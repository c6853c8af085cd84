//! Parts as others reach them while the node runs: for a `POST`, the status pages, or a reload.

use std::any::Any;
use std::sync::{Arc, Mutex};

use a2a_mote_core::model::{CallerId, Error, ErrorKind};

use super::{Admission, Denied, Document, Hub, Principal};
use crate::base::{BoxFuture, Buffer, TraceParent, lock};

/// The hub holds it, so it must not hold the hub.
pub(crate) trait RunningPart: Any + Send + Sync {
    /// Its member of `/status`: the key, and JSON. With `only`, just what is that caller's.
    fn status(&self, _hub: &Hub, _only: Option<CallerId>) -> Option<(&'static str, String)> {
        None
    }

    /// Adds its lines to `/metrics`.
    fn add_metrics(&self, _page: &mut String) {}

    /// Where it takes posts, if it does now.
    fn post_route(&self) -> Option<PostRoute> {
        None
    }

    /// Answers a post to that route.
    fn post<'a>(
        &'a self,
        _hub: &'a Arc<Hub>,
        _post: Post<'a>,
    ) -> BoxFuture<'a, Result<Document, Denied>> {
        Box::pin(async { Err(Error::new(ErrorKind::NoRoute, "nothing is posted here").into()) })
    }
}

/// `POST PREFIX{name}`, which starts a task.
#[derive(Clone, Copy)]
pub(crate) struct PostRoute {
    pub(crate) prefix: &'static str,
    /// For the OpenAPI document.
    pub(crate) summary: &'static str,
}

/// A request whose caller is known, and which is yet to be admitted.
pub(crate) struct Post<'a> {
    /// What follows the route's prefix.
    pub(crate) name: &'a str,
    pub(crate) poster: Principal,
    pub(crate) payload: Payload<'a>,
}

/// Bytes from outside that are not an A2A request.
pub(crate) struct Payload<'a> {
    /// As the sender wrote it. Empty if it named none.
    pub(crate) media_type: &'a str,
    pub(crate) trace: Option<TraceParent>,
    pub(crate) body: Box<dyn Upload + 'a>,
}

/// A body that is read only for an admitted request, so that it is charged.
pub(crate) trait Upload: Send {
    fn receive<'a>(
        self: Box<Self>,
        admission: &'a Admission<'a>,
    ) -> BoxFuture<'a, Result<Buffer, Error>>
    where
        Self: 'a;
}

#[derive(Default)]
pub(crate) struct RunningParts(Mutex<Vec<Arc<dyn RunningPart>>>);

impl RunningParts {
    /// For a part to call as it starts.
    pub(crate) fn add(&self, part: Arc<dyn RunningPart>) {
        lock(&self.0).push(part);
    }

    pub(crate) fn all(&self) -> Vec<Arc<dyn RunningPart>> {
        lock(&self.0).clone()
    }

    pub(crate) fn find<P: RunningPart>(&self) -> Option<Arc<P>> {
        self.all().into_iter().find_map(|part| Arc::<dyn Any + Send + Sync>::downcast(part).ok())
    }

    pub(crate) fn post_routes(&self) -> Vec<PostRoute> {
        self.all().iter().filter_map(|part| part.post_route()).collect()
    }

    /// The part that takes posts at `path`, and the name in that path.
    pub(crate) fn at<'p>(&self, path: &'p str) -> Option<(Arc<dyn RunningPart>, &'p str)> {
        self.all().into_iter().find_map(|part| {
            let name = path.strip_prefix(part.post_route()?.prefix)?;
            Some((part, name.strip_suffix('/').unwrap_or(name)))
        })
    }
}
