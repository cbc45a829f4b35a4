//! Random task operations, against a simple model.

use std::collections::{BTreeMap, BTreeSet};

use hive_core::{
    Durability,
    ErrorKind::{self, *},
    NewTask, Options, TaskList, TaskUpdate,
};
use proptest::{collection::vec, prelude::*, sample::select};

use crate::support::*;

#[derive(Clone, Copy, Debug)]
enum Action {
    Create,
    CreateAfter,
    WaitFor,
    Block,
    Unlink,
    Claim,
    ClaimNext,
    Release,
    Complete,
    Delete,
    Clear,
}
use Action::*;

#[derive(Default)]
struct Model {
    highest: u32,
    /// Status and owner.
    tasks: BTreeMap<u32, (&'static str, Option<&'static str>)>,
    /// A waiter and its blocker.
    edges: BTreeSet<(u32, u32)>,
}

impl Model {
    fn blockers(&self, id: u32) -> Vec<u32> {
        self.edges.iter().filter(|edge| edge.0 == id).map(|edge| edge.1).collect()
    }

    fn reaches(&self, from: u32, to: u32) -> bool {
        from == to || self.blockers(from).into_iter().any(|next| self.reaches(next, to))
    }

    fn may_take(&self, id: u32, who: &str) -> bool {
        let (status, owner) = self.tasks[&id];
        let unblocked = self.blockers(id).iter().all(|other| self.tasks[other].0 == "completed");
        status != "completed" && owner.is_none_or(|owner| owner == who) && unblocked
    }

    fn apply(
        &mut self,
        action: Action,
        a: u32,
        b: u32,
        who: &'static str,
    ) -> Result<(), ErrorKind> {
        let needed: &[u32] = match action {
            Create | ClaimNext | Clear => &[],
            WaitFor | Block => &[a, b],
            _ => &[a],
        };
        if !needed.iter().all(|id| self.tasks.contains_key(id)) {
            return Err(NotFound);
        }
        match action {
            Create | CreateAfter => {
                self.highest += 1;
                self.tasks.insert(self.highest, ("pending", None));
                self.edges.extend(needed.iter().map(|blocker| (self.highest, *blocker)));
            }
            WaitFor | Block if self.reaches(b, a) => return Err(InvalidInput),
            WaitFor | Block => _ = self.edges.insert((a, b)),
            Unlink => _ = self.edges.remove(&(a, b)),
            Claim if !self.may_take(a, who) => return Err(Conflict),
            Claim => _ = self.tasks.insert(a, ("in_progress", Some(who))),
            ClaimNext => {
                let next = self
                    .tasks
                    .iter()
                    .find(|(id, task)| task.0 == "pending" && self.may_take(**id, who));
                self.tasks.extend(next.map(|(id, _)| (*id, ("in_progress", Some(who)))));
            }
            Release if self.tasks[&a].0 == "completed" => return Err(Conflict),
            Release => _ = self.tasks.insert(a, ("pending", None)),
            Complete => _ = self.tasks.insert(a, ("completed", self.tasks[&a].1)),
            Delete => {
                self.tasks.remove(&a);
                self.edges.retain(|edge| edge.0 != a && edge.1 != a);
            }
            Clear => *self = Self { highest: self.highest, ..Self::default() },
        }
        Ok(())
    }
}

fn apply(tasks: &TaskList, action: Action, a: &str, b: &str, who: &str) -> hive_core::Result<()> {
    match action {
        Create => tasks.create("Build").map(drop),
        CreateAfter => tasks.create(NewTask::new("Build").blocked_by([a])).map(drop),
        WaitFor => tasks.update(a, TaskUpdate::new().add_blocked_by([b, b])).map(drop),
        Block => tasks.update(b, TaskUpdate::new().add_blocks([a])).map(drop),
        Unlink => tasks.update(a, TaskUpdate::new().remove_blocked_by([b])).map(drop),
        Claim => tasks.claim(a, who).map(drop),
        ClaimNext => tasks.claim_next(who).map(drop),
        Release => tasks.release(a).map(drop),
        Complete => tasks.complete(a).map(drop),
        Delete => tasks.delete(a).map(drop),
        Clear => tasks.clear().map(drop),
    }
}

#[test]
fn random_operations_agree_with_the_model() {
    let common =
        &[Create, CreateAfter, WaitFor, Block, Unlink, Claim, ClaimNext, Release, Complete, Delete];
    let action = prop_oneof![50 => select(&common[..]), 6 => Just(Create), 1 => Just(Clear)];
    let steps = vec((action, 0..5_u32, 0..5_u32, select(&["bob", "eve"][..])), 1..60);
    let property = |steps: Vec<(Action, u32, u32, &'static str)>| {
        let world = World::with(Options::new().durability(Durability::Off));
        let mut model = Model::default();
        for (action, a, b, who) in steps {
            let [a, b] = [a, b].map(|back| model.highest.saturating_sub(back));
            let result = apply(&world.tasks, action, &a.to_string(), &b.to_string(), who);
            prop_assert_eq!(result.map_err(|error| error.kind()), model.apply(action, a, b, who));

            let (tasks, number) = (world.tasks.list()?, |id: &String| id.parse::<u32>().unwrap());
            let states =
                tasks.iter().map(|t| (number(&t.id), (t.status.as_str(), t.owner.as_deref())));
            prop_assert_eq!(&states.collect::<BTreeMap<_, _>>(), &model.tasks);
            let mut sides = [Vec::new(), Vec::new()];
            for task in &tasks {
                sides[0].extend(task.blocked_by.iter().map(|id| (number(&task.id), number(id))));
                sides[1].extend(task.blocks.iter().map(|id| (number(id), number(&task.id))));
            }
            for mut side in sides {
                side.sort_unstable();
                prop_assert_eq!(side, Vec::from_iter(model.edges.clone()));
            }
        }
        Ok(())
    };
    seeded(100).run(&steps, property).unwrap();
}
