/* The write path (src/store/write.rs) beside the client's lock, with kills and stale takeover.
 *
 * Each statement is one system call. A model that includes this file first defines stage(),
 * check(), publish() and acknowledge(). Every #ifdef drops one assumption or one safeguard.
 */

#define CLIENT 3
#define OPTIMISTIC_ROUNDS 1 /* 3 in the code; 1 reaches the same paths in fewer states */

byte writer;    /* who has the flock */
byte lock;      /* who made the lock folder, which also stands for its identity */
bool stale;
bool young[4];  /* ClientLock::is_young */
bool acting[4]; /* between a check of the lock and the rename or rmdir that relies on it */
bool taking[4]; /* between finding a lock stale and removing it */
bool dead[4];
byte finished;

#ifdef FREEZE_IN_THE_WINDOW
#define HIVE_CAN_FREEZE true
#else
#define HIVE_CAN_FREEZE (!acting[lock])
#endif

#ifdef CLIENT_FREEZES
#define CLIENT_CAN_FREEZE true
#else
#define CLIENT_CAN_FREEZE false
#endif

#ifdef TAKEOVERS_OVERLAP
#define NOBODY_IS_TAKING true
#else
#define NOBODY_IS_TAKING (!taking[1] && !taking[2])
#endif

/* Ten seconds pass over a lock whose holder is dead or frozen. */
active proctype Clock() {
end:
  do
  :: atomic {
       lock && !stale && (dead[lock] || (lock == CLIENT -> CLIENT_CAN_FREEZE : HIVE_CAN_FREEZE));
       stale = true; young[lock] = false
     }
  od
}

inline rmdir() { lock = 0; stale = false }

inline take_lock() {
  do
  :: atomic { !lock -> lock = me; young[me] = true; held = true; break }
  :: atomic { stale -> taking[me] = true };
     atomic { rmdir(); taking[me] = false }
  od
}

/* ClientLock::is_still_held: the folder's identity, and then its age. */
inline check_lock() {
  ok = (lock == me);
  atomic { ok = ok && young[me]; acting[me] = ok }
}

inline release_lock() {
  check_lock();
  atomic { if :: ok -> rmdir() :: else fi; acting[me] = false; held = false; young[me] = false; ok = false }
}

inline write() {
#ifndef NO_TURN
  atomic { !writer -> writer = me };
#endif
  do
  :: if :: lost >= OPTIMISTIC_ROUNDS -> take_lock() :: else fi;
     stage();
     if :: !held -> take_lock() :: else fi;
     ok = true;
#ifndef NO_UNCHANGED_CHECK
     check();
#endif
#ifndef NO_LOCK_CHECK
     if :: ok -> check_lock() :: else fi;
#endif
     if :: ok -> publish() :: else fi;
     atomic { acting[me] = false; committed = ok };
     release_lock();
     if :: committed -> break :: else -> lost = OPTIMISTIC_ROUNDS fi
  od;
  atomic {
    assert(lock != me || stale); /* a writer that lives leaves no live lock */
    acknowledge(); writer = 0; lost = 0; committed = false; ok = false
  }
}

/* The kernel frees a dead process's flock, but not its lock folder. */
inline bury() {
  atomic {
    if :: writer == me -> writer = 0 :: else fi;
    acting[me] = false; taking[me] = false;
    /* Forgetting the rest only merges states. */
    young[me] = false; ok = false; held = false; committed = false; lost = 0; seen = 0
  }
}

/* Either writer can be killed at any point. */
active proctype Killer() {
end:
  if :: dead[1] = true :: dead[2] = true fi
}

/* proper-lockfile: it releases without looking at whose lock that is. */
inline client_lock() {
  do
  :: atomic { !lock -> lock = CLIENT; break }
  :: atomic { stale && NOBODY_IS_TAKING -> rmdir() }
  od
}

inline client_unlock() { atomic { rmdir() } }
