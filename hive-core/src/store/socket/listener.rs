//! Reading lines from whoever connects, within limits on their size, their number and their time.

use std::{
    collections::VecDeque,
    fs::{self, Permissions},
    io::{self, Read, Write},
    net::Shutdown,
    os::{
        fd::{AsFd, OwnedFd},
        unix::{
            fs::PermissionsExt,
            net::{UnixListener, UnixStream},
        },
    },
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    net,
};

use super::stream;
use crate::error::{Error, ErrorKind, Result};

/// With this many open, further connections wait in the backlog until one has ended or stalled.
const MOST_CONNECTIONS: usize = 64;
const STALL: Duration = Duration::from_millis(250);
const LONGEST_CONNECTION: Duration = Duration::from_secs(10);

/// What one call takes in at most, so that a flood cannot keep it from returning.
const MOST_ROUNDS: usize = 16;
const BYTES_PER_ROUND: u64 = 256 << 10;

/// The systems cut this down to their own limit.
const BACKLOG: i32 = 4096;

pub(crate) struct Listener {
    sockets: Vec<(Arc<Path>, Arc<UnixListener>)>,
    /// Oldest first, so that lines are read in the order in which they were sent.
    connections: VecDeque<Connection>,
    /// Writing to the first ends a wait for activity.
    waker: (UnixStream, Arc<UnixStream>),
}

struct Connection {
    socket: Arc<Path>,
    stream: Arc<UnixStream>,
    opened: Instant,
    last_read: Instant,
    unfinished_line: Vec<u8>,
}

impl Listener {
    pub(crate) fn new() -> Result<Self> {
        let pair = UnixStream::pair().and_then(|(waker, woken)| {
            waker.set_nonblocking(true).and(woken.set_nonblocking(true))?;
            Ok((waker, Arc::new(woken)))
        });
        let waker = pair.map_err(|error| Error::io("open a socket", Path::new(""), error))?;
        Ok(Self { sockets: Vec::new(), connections: VecDeque::new(), waker })
    }

    /// Listens at that path too. Nobody can connect before the socket is its user's alone.
    pub(crate) fn bind(&mut self, path: &Path) -> Result<()> {
        let address = stream::address(path)?;
        let socket = stream::unconnected().and_then(|socket| {
            net::bind(&socket, &address)?;
            fs::set_permissions(path, Permissions::from_mode(0o600))?;
            net::listen(&socket, BACKLOG)?;
            Ok(UnixListener::from(OwnedFd::from(socket)))
        });
        let socket = socket.map_err(|error| Error::io("create the socket", path, error))?;
        // One that something has removed, such as a cleaner of temporary files, can be made again.
        self.sockets.retain(|(known, _)| **known != *path);
        self.sockets.push((path.into(), Arc::new(socket)));
        self.wake();
        Ok(())
    }

    /// Shows each line that has arrived, with its socket. Of one that is lost, it shows the start and the
    /// cause. It never blocks.
    pub(crate) fn read(
        &mut self,
        longest_line: usize,
        mut show: impl FnMut(&Path, &[u8], Option<Error>),
    ) -> Result<()> {
        for _ in 0..MOST_ROUNDS {
            // Accepting comes first: by then, a sender's earlier connections hold all their lines.
            let (before, room) = (self.connections.len(), self.room());
            let accepting = self.accept(room);
            let accepted = self.connections.len() - before;
            self.connections.retain_mut(|connection| connection.read(longest_line, &mut show));
            let mut excess = self.connections.len().saturating_sub(MOST_CONNECTIONS);
            self.connections.retain_mut(|connection| {
                let makes_room = excess > 0 && connection.is_stalled();
                if makes_room {
                    excess -= 1;
                    connection.cut_off(longest_line, &mut show, "it stalled while others waited");
                }
                !makes_room
            });
            if accepted > 0 && !self.connections.is_empty() {
                self.wake();
            }
            accepting?;
            if accepted < room || self.room() == 0 {
                break;
            }
        }
        Ok(())
    }

    /// A function that waits until there may be something to read, or the listener is dropped.
    pub(crate) fn next_activity(&self) -> impl FnOnce() -> Result<()> + use<> {
        // Emptied here, where the sockets to wait on are taken, so that no later one is missed.
        while (&*self.waker.1).read(&mut [0; 64]).is_ok_and(|count| count > 0) {}
        let mut watched: Vec<Arc<dyn AsFd>> = vec![self.waker.1.clone()];
        let has_room = self.room() > 0;
        watched.extend(
            self.sockets.iter().filter(|_| has_room).map(|(_, socket)| socket.clone() as _),
        );
        watched.extend(self.connections.iter().map(|it| it.stream.clone() as _));
        let left = |oldest: &Connection| LONGEST_CONNECTION.saturating_sub(oldest.opened.elapsed());
        let timeout = self.connections.front().map(|it| if has_room { left(it) } else { STALL });
        let timeout = timeout.and_then(|it| Timespec::try_from(it).ok());
        move || {
            let readable =
                watched.iter().map(|it| PollFd::from_borrowed_fd(it.as_fd(), PollFlags::IN));
            match poll(&mut Vec::from_iter(readable), timeout.as_ref()) {
                Ok(_) | Err(rustix::io::Errno::INTR) => Ok(()),
                Err(error) => Err(Error::io("wait for messages", Path::new(""), error.into())),
            }
        }
    }

    fn wake(&self) {
        // It fails only when it is full, and then the wait has ended already.
        let _ = (&self.waker.0).write(&[0]);
    }

    /// How many further connections it can take. One that has stalled gives up its place.
    fn room(&self) -> usize {
        MOST_CONNECTIONS
            .saturating_sub(self.connections.iter().filter(|it| !it.is_stalled()).count())
    }

    fn accept(&mut self, most_each: usize) -> Result<()> {
        for (path, socket) in &self.sockets {
            for _ in 0..most_each {
                let stream =
                    socket.accept().and_then(|(it, _)| it.set_nonblocking(true).map(|()| it));
                match stream {
                    Ok(stream) => self.connections.push_back(Connection {
                        socket: Arc::clone(path),
                        stream: Arc::new(stream),
                        opened: Instant::now(),
                        last_read: Instant::now(),
                        unfinished_line: Vec::new(),
                    }),
                    Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
                    Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
                    Err(error) => return Err(Error::io("accept a connection", path, error)),
                }
            }
        }
        Ok(())
    }
}

impl Drop for Listener {
    /// Closing the waker would not do, since a forked child can have a copy of it.
    fn drop(&mut self) {
        self.wake();
    }
}

impl Connection {
    fn is_stalled(&self) -> bool {
        self.last_read.elapsed() > STALL
    }

    /// Whether it stays open.
    fn read(&mut self, longest: usize, show: &mut impl FnMut(&Path, &[u8], Option<Error>)) -> bool {
        let failure = match self.read_lines(longest, show) {
            // The last line needs no newline.
            Ok(true) => None,
            _ if self.unfinished_line.len() > longest => Some(too_long(longest)),
            Err(error) if error.kind() != io::ErrorKind::WouldBlock => {
                Some(Error::io("read a connection", &self.socket, error))
            }
            _ if self.opened.elapsed() < LONGEST_CONNECTION => return true,
            _ => {
                self.cut_off(
                    longest,
                    show,
                    &format!("it was still open after {LONGEST_CONNECTION:?}"),
                );
                return false;
            }
        };
        match failure {
            Some(error) => show(&self.socket, &self.unfinished_line, Some(error)),
            None => show_line(&self.socket, &self.unfinished_line, longest, show),
        }
        false
    }

    /// Whatever its sender has written is still read, and any further write fails. So no sender takes
    /// a lost line for a sent one.
    fn cut_off(
        &mut self,
        longest: usize,
        show: &mut impl FnMut(&Path, &[u8], Option<Error>),
        cause: &str,
    ) {
        // It fails only if the sender has closed already.
        let _ = self.stream.shutdown(Shutdown::Read);
        for _ in 0..MOST_ROUNDS {
            if !matches!(self.read_lines(longest, show), Ok(false)) {
                break;
            }
        }
        let remedy = "Have its program connect, write its line and close";
        let error = Error::new(
            ErrorKind::Timeout,
            format!("a connection was cut off, since {cause}"),
            remedy,
        );
        show(&self.socket, &self.unfinished_line, Some(error));
    }

    /// Shows the whole lines that have come, and says whether the sender has closed.
    fn read_lines(
        &mut self,
        longest: usize,
        show: &mut impl FnMut(&Path, &[u8], Option<Error>),
    ) -> io::Result<bool> {
        let buffer = &mut self.unfinished_line;
        let searched = buffer.len();
        let outcome = (&*self.stream).take(BYTES_PER_ROUND).read_to_end(buffer);
        if buffer.len() > searched {
            self.last_read = Instant::now();
        }
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', &buffer[searched..]).map(|at| searched + at) {
            show_line(&self.socket, &buffer[start..end], longest, show);
            start = end + 1;
        }
        buffer.drain(..start);
        outcome.map(|count| (count as u64) < BYTES_PER_ROUND)
    }
}

fn show_line(
    socket: &Path,
    line: &[u8],
    longest: usize,
    show: &mut impl FnMut(&Path, &[u8], Option<Error>),
) {
    let line = line.trim_ascii();
    if !line.is_empty() {
        show(socket, line, (line.len() > longest).then(|| too_long(longest)));
    }
}

impl Drop for Connection {
    /// A wait for activity can still have it open.
    fn drop(&mut self) {
        let _ = self.stream.shutdown(Shutdown::Both);
    }
}

fn too_long(limit: usize) -> Error {
    let reason =
        format!("a line that arrived was over the limit of {limit} bytes, and was dropped");
    Error::new(ErrorKind::TooLarge, reason, "Raise `max_message_bytes`")
}
