//! One team over HTTP, with tokio and axum: `cargo run -p hive-server-example -- TEAM [PORT]`.
//!
//! | Route | Gives |
//! |---|---|
//! | `GET /members`, `GET /tasks` | `{"entries": […], "problems": […]}` |
//! | `POST /inboxes/{member}` with `{"text": "…"}` | the receipt |
//! | `GET /events` | a snapshot and then each change, as server-sent events |
//!
//! Values and errors have the types of the Node package. Whoever can reach the port can write to the
//! agents, so it listens on the loopback address only. A real server also checks who is calling.

use std::{env, time::Duration};

use axum::{
    Json, Router,
    extract::{Path, State},
    http::StatusCode,
    response::{
        IntoResponse, Response,
        sse::{self, KeepAlive, Sse},
    },
    routing::{get, post},
};
use futures_util::{StreamExt, TryStreamExt, stream};
use hive_core::{CancelToken, Error, ErrorKind, Hive, Listing, Problem, Receipt, Team, Watcher};
use serde::{Deserialize, Serialize};
use tokio::net::TcpListener;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let name = env::args().nth(1).ok_or("usage: hive-server-example TEAM [PORT]")?;
    let port = env::args().nth(2).map_or(Ok(0), |port| port.parse())?;
    let team = Hive::discover()?.team(&name)?;
    let routes = Router::new()
        .route("/members", get(|State(team): State<Team>| list(team, Team::members)))
        .route("/tasks", get(|State(team): State<Team>| list(team, |team| team.tasks().list())))
        .route("/inboxes/{member}", post(send))
        .route("/events", get(events))
        .with_state(team);
    let listener = TcpListener::bind(("127.0.0.1", port)).await?;
    println!("http://{}", listener.local_addr()?);
    Ok(axum::serve(listener, routes).await?)
}

/// Runs a call off the runtime's workers. If the future is dropped, as it is when the client hangs
/// up, the guard ends the call's wait and so frees its thread.
async fn blocking<T: Send + 'static>(
    call: impl FnOnce(&CancelToken) -> hive_core::Result<T> + Send + 'static,
) -> Result<T, Error> {
    let token = CancelToken::new();
    let _guard = token.cancel_on_drop();
    tokio::task::spawn_blocking(move || call(&token)).await.expect("Hive's calls do not panic")
}

#[derive(Serialize)]
struct Listed<T> {
    entries: Vec<T>,
    problems: Vec<Problem>,
}

async fn list<T: Send + 'static>(
    team: Team,
    read: fn(&Team) -> hive_core::Result<Listing<T>>,
) -> Result<Json<Listed<T>>, Failure> {
    let listing = blocking(move |token| read(&team.with_cancel(token))).await?;
    let (entries, problems) = listing.into_parts();
    Ok(Json(Listed { entries, problems }))
}

#[derive(Deserialize)]
struct Outgoing {
    text: String,
}

async fn send(
    State(team): State<Team>,
    Path(member): Path<String>,
    Json(Outgoing { text }): Json<Outgoing>,
) -> Result<Json<Receipt>, Failure> {
    Ok(Json(blocking(move |token| team.with_cancel(token).send(&member, text)).await?))
}

async fn events(State(team): State<Team>) -> Result<impl IntoResponse, Failure> {
    let (snapshot, watcher) = blocking(move |token| {
        let watcher = team.with_cancel(token).watch()?;
        Ok((watcher.snapshot()?, watcher))
    })
    .await?;
    let poll = async |watcher: Watcher| {
        let polled = watcher.clone();
        let events = blocking(move |token| polled.with_cancel(token).poll(Duration::MAX)).await;
        Ok::<_, axum::Error>(Some((events.map_err(axum::Error::new)?, watcher)))
    };
    let first = sse::Event::default().event("snapshot").json_data(snapshot);
    let frame =
        |event: hive_core::Event| sse::Event::default().event(event.kind()).json_data(event);
    let changes = stream::try_unfold(watcher, poll)
        .map_ok(move |events| stream::iter(events).map(frame))
        .try_flatten();
    Ok(Sse::new(stream::iter([first]).chain(changes)).keep_alive(KeepAlive::default()))
}

/// Hive's error as a response.
struct Failure(Error);

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let status = match self.0.kind() {
            ErrorKind::NotFound => StatusCode::NOT_FOUND,
            ErrorKind::InvalidInput | ErrorKind::TooLarge => StatusCode::BAD_REQUEST,
            ErrorKind::LockTimeout | ErrorKind::Timeout => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        (status, Json(self.0)).into_response()
    }
}
