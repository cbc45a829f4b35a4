//! Which rows lead to one row of a conversation.
//!
//! A transcript's rows form a tree, and a branch is the chain of parents from its tip. Much hangs off
//! that chain that nobody took back: parallel calls and their results, a response that a resume dropped,
//! or the work of a client while a second one ran a command. So how the chain goes on after one of its
//! rows, its [`Sequel`], decides which of the side rows there are left out. The rest of a response that
//! is kept, and the results of its calls, are always kept.

use std::path::Path;

use super::{
    Source,
    branch::{Branch, Fate},
    outline::{FIRST_BYTES, Outline},
    stretch::{Notes, OutlineRow, Parent},
};
use crate::{
    error::Result,
    format::{
        KeyMap, KeySet,
        transcript::item::{ResponsePart, TurnItem},
    },
    store::Operation,
};

/// How the chain goes on after one of its rows.
#[derive(Clone, Copy, PartialEq)]
enum Sequel {
    /// With the prompt at that offset, as after a rewind. That replaces all side rows but commands, and
    /// but the responses that another client has gone on to write.
    Prompt(u64),
    /// With the response of that id. That replaces another, unless the other's calls were run.
    Response(Option<u64>),
    /// With a client's leaving or resuming the session. That replaces only side prompts.
    Resume,
    /// With a command, and then that. A second client has run it, which replaces nothing.
    Aside,
    /// With anything else, which also replaces only side prompts.
    Other,
}

/// The links of an outline's rows.
pub(super) struct Tree<'a> {
    outline: &'a Outline,
    places: KeyMap<u64, usize>,
    parents: Vec<Option<usize>>,
    /// Each row's first child, and its next sibling.
    children: Vec<[Option<usize>; 2]>,
    /// The rows whose parents may be earlier than the outline, each with the row before it. That is its
    /// parent if its own turns out to be missing.
    orphans: Vec<(usize, usize)>,
}

impl<'a> Tree<'a> {
    pub(super) fn new(outline: &'a Outline) -> Self {
        let rows = &outline.rows;
        let mut places = KeyMap::with_capacity_and_hasher(rows.len(), Default::default());
        let mut parents = vec![None; rows.len()];
        for (at, row) in rows.iter().enumerate().rev() {
            places.extend(row.id.map(|id| (id, at)));
        }
        let (mut previous, mut orphans) = (None, Vec::new());
        for (at, row) in rows.iter().enumerate() {
            // A row that is written again stays where it was.
            if row.id.is_some_and(|id| places[&id] != at) {
                continue;
            }
            parents[at] = match row.parent {
                // A parent that is damaged or was never written must not hide all before it.
                Parent::Row(id) => {
                    places.get(&id).copied().or(previous.filter(|_| outline.is_whole()))
                }
                Parent::Recent(id) => {
                    let reach = row.offset.saturating_sub(FIRST_BYTES);
                    let recent = places.get(&id).copied().filter(|at| rows[*at].offset >= reach);
                    recent.or(previous.filter(|_| outline.start <= reach))
                }
                Parent::Unnamed => previous,
                Parent::None => None,
            };
            if parents[at].is_none() && row.parent != Parent::None {
                orphans.extend(previous.map(|previous| (at, previous)));
            }
            // A row that was written before its parent must not become that one's parent.
            if parents[at] <= Some(at) {
                previous = Some(at);
            }
        }
        let mut children = vec![[None; 2]; rows.len()];
        for (at, parent) in parents.iter().enumerate().rev() {
            if let Some(parent) = *parent {
                children[at][1] = children[parent][0].replace(at);
            }
        }
        Self { outline, places, parents, children, orphans }
    }

    /// The branch that the client has, or would resume. `None` if only earlier rows can tell.
    pub(super) fn live_branch(&self, is_running: bool) -> Option<Branch> {
        self.branch_to_tip(is_running).filter(|branch| !self.may_gain_rows(branch))
    }

    /// Whether an orphan with something to show could join one of the branch's turns.
    fn may_gain_rows(&self, branch: &Branch) -> bool {
        self.orphans.iter().any(|&(orphan, previous)| {
            matches!(branch.fates[previous], Fate::InTurn(_) | Fate::Abandoned)
                && self.below(orphan).chain([orphan]).any(|at| self.can_be_tip(at))
        })
    }

    fn branch_to_tip(&self, is_running: bool) -> Option<Branch> {
        let Outline { rows, notes: Notes { leaf, .. }, end, .. } = self.outline;
        let last = (0..rows.len()).rfind(|at| self.can_be_tip(*at));
        // A running client notes its branch only now and then.
        let is_outdated =
            |offset| is_running && last.is_some_and(|last| rows[last].offset > offset);
        let leaf = leaf
            .filter(|it| it.id != 0 && it.offset + FIRST_BYTES >= *end && !is_outdated(it.offset));
        match leaf.map(|leaf| (leaf, self.places.get(&leaf.id))) {
            Some((leaf, Some(&at))) => {
                let tip = self.latest_below(at);
                let ends_there = leaf.is_exact && rows[tip].offset < leaf.offset;
                Some(if ends_there {
                    self.branch(at, Sequel::Prompt(u64::MAX))
                } else {
                    self.branch(tip, Sequel::Other)
                })
            }
            Some((_, None)) if !self.outline.is_whole() => None,
            _ if last.is_none() && self.outline.is_whole() => Some(Branch::new(rows.len(), true)),
            _ => last.map(|last| self.branch(self.latest_below(last), Sequel::Resume)),
        }
    }

    /// The branch that goes through that row, and on to the last that follows from it.
    pub(super) fn branch_through(&self, row: usize) -> Branch {
        self.branch(self.latest_below(row), Sequel::Other)
    }

    /// The client's own notes can be written late, below a row that has long been passed.
    fn can_be_tip(&self, at: usize) -> bool {
        let row = &self.outline.rows[at];
        let is_repeated = row.id.is_some_and(|id| self.places[&id] != at);
        let is_message = matches!(
            row.turn,
            Some(TurnItem::Prompt | TurnItem::Response(_) | TurnItem::Stopped(..))
        );
        !is_repeated && (row.is_shown || is_message)
    }

    fn children_of(&self, row: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.children[row][0], |child| self.children[*child][1])
    }

    /// The rows that follow from that one.
    fn below(&self, row: usize) -> impl Iterator<Item = usize> {
        let mut due = vec![row];
        let all = std::iter::from_fn(move || {
            let at = due.pop()?;
            // Damaged links can form a cycle.
            due.extend(self.children_of(at).filter(|child| *child != row));
            Some(at)
        });
        all.skip(1)
    }

    fn latest_below(&self, row: usize) -> usize {
        self.below(row).filter(|at| self.can_be_tip(*at)).max().unwrap_or(row)
    }

    /// `sequel` stands for what follows the tip.
    fn branch(&self, tip: usize, mut sequel: Sequel) -> Branch {
        let rows = &self.outline.rows;
        let (mut is_on_chain, mut chain) = (vec![false; rows.len()], Vec::new());
        let mut next = Some(tip);
        while let Some(at) = next.filter(|at| !std::mem::replace(&mut is_on_chain[*at], true)) {
            chain.push((at, sequel));
            sequel = sequel.before(&rows[at]);
            next = self.parents[at];
        }
        let is_from_start = chain.last().is_some_and(|(at, _)| rows[*at].parent == Parent::None);
        let mut branch = Branch::new(rows.len(), is_from_start || self.outline.is_whole());
        let mut kept = KeptSoFar::default();
        for (at, sequel) in chain.into_iter().rev() {
            kept.add(&rows[at]);
            branch.add(at, &rows[at], true);
            let side_rows = self.children_of(at).filter(|child| !is_on_chain[*child]);
            let mut due = Vec::from_iter(side_rows.map(|child| {
                let has_results = || self.below(child).any(|at| !rows[at].results.is_empty());
                let has_run = matches!(sequel, Sequel::Response(_)) && has_results();
                (child, Some(if has_run { Sequel::Other } else { sequel }))
            }));
            let mut side = Vec::new();
            // A row has no sequel if its parent has been left out.
            while let Some((at, sequel)) = due.pop() {
                let sequel = sequel.filter(|sequel| kept.admits(&rows[at], *sequel));
                due.extend(self.children_of(at).map(|child| (child, sequel)));
                if sequel.is_some() {
                    kept.add(&rows[at]);
                    side.push(at);
                } else {
                    branch.fates[at] = Fate::Abandoned;
                }
            }
            side.sort_unstable();
            for at in side {
                branch.add(at, &rows[at], false);
            }
        }
        branch
    }

    /// The first prompt or response that the prompt in the last row has left behind, if any.
    /// The outer `None` means that only earlier rows can tell.
    fn abandoned_by_last_row(&self) -> Option<Option<usize>> {
        let (rows, is_whole) = (&self.outline.rows, self.outline.is_whole());
        let is_message = |at: &usize| {
            rows[*at].can_branch || matches!(rows[*at].turn, Some(TurnItem::Response(_)))
        };
        let last = rows.len().saturating_sub(1);
        let Some(before) = (0..last).rfind(is_message) else { return is_whole.then_some(None) };
        let fates = self.branch(last, Sequel::Other).fates;
        if fates[before] == Fate::Unknown && !is_whole {
            return None;
        }
        let ancestors =
            std::iter::successors(Some(before), |at| self.parents[*at]).take(rows.len());
        let left = ancestors.take_while(|at| matches!(fates[*at], Fate::Abandoned | Fate::Unknown));
        Some(left.filter(is_message).last())
    }
}

/// If the prompt that ends at that offset has rewound its conversation, the offset of the first row
/// that it has left behind.
pub(in crate::session) fn rewound_to(
    op: Operation<'_>,
    path: &Path,
    end: u64,
) -> Result<Option<u64>> {
    let source = Source { path: path.to_owned(), subagent: None, is_copied: false };
    let mut outline = Outline::ending_at(end);
    loop {
        outline.extend(op, &source, end)?;
        if let Some(first) = Tree::new(&outline).abandoned_by_last_row() {
            return Ok(first.map(|at| outline.rows[at].offset));
        }
    }
}

impl Sequel {
    /// How the chain goes on from before that row, if this is how it does after it.
    fn before(self, row: &OutlineRow) -> Self {
        match (&row.turn, self) {
            _ if row.can_branch => Self::Prompt(row.offset),
            (Some(TurnItem::Response(part)), _) => Self::Response(part.id),
            (Some(TurnItem::Command), Self::Resume) => Self::Aside,
            (Some(TurnItem::Abandoned | TurnItem::Note), Self::Aside | Self::Resume) => self,
            (Some(TurnItem::Abandoned), _) => Self::Resume,
            (None | Some(TurnItem::Command | TurnItem::Duration | TurnItem::StopHooksRan), _) => {
                self
            }
            _ => Self::Other,
        }
    }
}

/// The ids of a branch's calls and responses.
#[derive(Default)]
struct KeptSoFar {
    calls: KeySet<u64>,
    responses: KeySet<u64>,
}

impl KeptSoFar {
    fn add(&mut self, row: &OutlineRow) {
        self.calls.extend(&row.calls);
        if let Some(TurnItem::Response(part)) = &row.turn {
            self.responses.extend(part.id);
        }
    }

    /// Whether a side row belongs to the branch, if its parent does.
    fn admits(&self, row: &OutlineRow, sequel: Sequel) -> bool {
        let is_replaced = matches!(sequel, Sequel::Prompt(offset) if row.offset < offset);
        match &row.turn {
            _ if row.is_compaction || row.results.iter().any(|id| self.calls.contains(id)) => true,
            Some(TurnItem::Prompt) => sequel == Sequel::Aside,
            Some(TurnItem::Response(ResponsePart { id, .. })) => {
                let is_part =
                    |id| self.responses.contains(&id) || sequel == Sequel::Response(Some(id));
                !(is_replaced || matches!(sequel, Sequel::Response(_))) || id.is_some_and(is_part)
            }
            Some(TurnItem::QueuedPrompt | TurnItem::Note) if row.is_shown => !is_replaced,
            Some(TurnItem::Stopped(..) | TurnItem::Continuation | TurnItem::ToolResult) => {
                !is_replaced
            }
            _ => true,
        }
    }
}
