//! Showing one webhook, or all of a task's.

use super::{Cursor, Plan, Run, Shape, Step, View};
use crate::json::Out;
use crate::model::Field;
use crate::store::{Header, Memory, WebhookRecord};
use crate::wire::Framing;

impl Cursor {
    pub(super) fn webhook_step<M: Memory>(
        &mut self,
        view: &View<'_, M>,
        plan: &Plan,
        framing: &Framing,
        out: Out<'_>,
    ) -> Step {
        let store = view.store;
        match self.step {
            Step::FindWebhook { from, first } => {
                let next =
                    store.siblings(from).find(|&at| store.record::<WebhookRecord>(at).deleted == 0);
                next.map_or(Step::EndWebhooks, |at| Step::OpenWebhook { at, first })
            }
            Step::OpenWebhook { at, first } => {
                if !first {
                    view.mark(Field::Comma, out);
                }
                view.task_id(Field::HookOfTask, out);
                view.stored_id(Field::HookName, store.fields_of(at), out);
                self.run = Run::to_stop(store.fields_of(at));
                Step::EndWebhook(at)
            }
            Step::EndWebhook(at) => {
                view.task_id(Field::HookTaskId, out);
                view.mark(Field::End, out);
                view.mark(Field::EndHook, out);
                match plan.shape {
                    Shape::Webhooks => {
                        Step::FindWebhook { from: store.record::<Header>(at).sibling, first: false }
                    }
                    _ => Step::CloseFrame,
                }
            }
            _ => {
                out(framing.webhook_list().1);
                Step::CloseFrame
            }
        }
    }
}
