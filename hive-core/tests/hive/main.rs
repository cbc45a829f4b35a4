//! Hive as a user meets it. Tests with `node` in their path need Node.js and `npm ci`.

#[cfg(target_os = "linux")]
mod agents;
mod answers;
mod archive;
mod awkward;
mod bounded;
mod checked_first;
mod crowds;
mod dependencies;
mod doctor;
mod examples;
mod exiting;
#[cfg(feature = "testing")]
mod fakes;
mod future;
mod hooks;
mod inboxes;
#[cfg(feature = "testing")]
mod job_limits;
#[cfg(feature = "testing")]
mod jobs;
mod layout;
mod limits;
mod locks;
mod logging;
mod node;
#[cfg(target_os = "linux")]
mod owners;
mod payloads;
mod presence;
mod processes;
mod properties;
mod real_roots;
mod receivers;
mod relay;
mod roles;
mod root;
mod saved;
#[cfg(target_os = "linux")]
mod soak;
#[cfg(unix)]
mod special_files;
mod support;
mod task_model;
#[cfg(all(feature = "run-tasks", feature = "testing"))]
mod task_runs;
mod tasks;
mod teams;
mod text;
mod values;
mod watching;
#[cfg(windows)]
mod windows_agents;
