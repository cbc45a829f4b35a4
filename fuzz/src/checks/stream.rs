//! Any output of a headless client is read or refused, and so is any list of agents.

use crate::{
    format::{
        agents::AgentsFile,
        stream::{input::permission_line, output::ClientOutput},
    },
    limits::Limits,
    model::PermissionResponse,
};

pub fn check(bytes: &[u8]) {
    let limits = Limits::new();
    if let Ok(Some(ClientOutput::Permission { id, request })) = ClientOutput::parse(bytes, &limits)
    {
        let line = permission_line(&id, &request.input, &PermissionResponse::new("", false));
        assert_eq!(line.find(['\n', '\u{2028}']), Some(line.len() - 1));
        let answer: serde_json::Value = serde_json::from_str(&line).unwrap();
        assert_eq!(answer["response"]["request_id"], id);
        assert_eq!(answer["response"]["response"]["behavior"], "deny");
    }
    if let Ok(file) = AgentsFile::parse(bytes, &limits) {
        let again = AgentsFile::parse(&file.clone().into_text().unwrap(), &limits).unwrap();
        assert_eq!(again.agents, file.agents);
    }
}
