//! Any output of a headless client is read or refused, and so is any list of agents.

use super::transcript::{OpenCalls, check_row};
use crate::{
    format::{
        agents::AgentsFile,
        stream::{input::permission_line, output::ClientOutput},
        transcript::row::Row,
    },
    limits::Limits,
    model::PermissionResponse,
};

pub fn check(bytes: &[u8]) {
    let limits = Limits::new();
    match ClientOutput::parse(bytes, &limits) {
        Ok(Some(ClientOutput::Permission { id, request, .. })) => {
            let line = permission_line(&id, &request.input, &PermissionResponse::new("", false));
            assert_eq!(line.find(['\n', '\u{2028}']), Some(line.len() - 1));
            let answer: serde_json::Value = serde_json::from_str(&line).unwrap();
            assert_eq!(answer["response"]["request_id"], id);
            assert_eq!(answer["response"]["response"]["behavior"], "deny");
        }
        Ok(Some(ClientOutput::Server(request, message))) => {
            let line = request.answer_line(&message, &[]);
            assert_eq!(line.find(['\n', '\u{2028}']), Some(line.len() - 1));
        }
        Ok(Some(ClientOutput::Row(line))) => {
            check_row(&Row::parse(&line).unwrap(), &mut OpenCalls::new());
        }
        _ => {}
    }
    if let Ok(file) = AgentsFile::parse(bytes, &limits) {
        let again = AgentsFile::parse(&file.clone().into_text().unwrap(), &limits).unwrap();
        assert_eq!(again.agents, file.agents);
    }
}
