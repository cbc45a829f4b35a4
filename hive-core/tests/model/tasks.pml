/* No id is given twice, and no deleted task comes back, though the client deletes without a lock.
 *
 * Task 1 exists. One Hive writer creates a task and deletes it, the other updates task 1 and creates
 * one. The client creates a task, and deletes that or task 1. One lock stands for the list's and
 * the tasks', since the deletions that matter here respect neither.
 */

#define BIT(id) (1 << (id))
#define HIGHEST(set) (set >= 16 -> 4 : (set >= 8 -> 3 : (set >= 4 -> 2 : (set >= 2 -> 1 : 0))))
#define MAX(a, b) (a > b -> a : b)
#define EMPTY 255

mtype = { Create, Update, Delete };
byte files = BIT(1), used = BIT(1), deleted, mark;
bool hive_raising[3], client_raising, client_has_mark;

#ifdef DELETIONS_OVERLAP
#define UNLESS(busy) true
#else
#define UNLESS(busy) !(busy)
#endif

inline created() { assert(!(used & BIT(id))); used = used | BIT(id); files = files | BIT(id) }
inline unlink() { atomic { files = files & ~BIT(id); deleted = deleted | BIT(id) } }

inline read_mark() {
#ifdef EMPTY_MARK_IS_BELIEVED
  seen = mark
#else
  atomic { mark != EMPTY -> seen = mark }
#endif
}

inline stage() {
  if
  :: job == Create ->
     id = HIGHEST(files);
     read_mark();
     id = MAX(id, (seen == EMPTY -> 0 : seen)) + 1
  :: job == Update -> seen = files & BIT(1)
  :: job == Delete -> read_mark()
  fi
}

inline check() {
  if
  :: job == Create ->
     ok = !(files & BIT(id));
#ifndef NO_MARK_CHECK
     ok = ok && mark == seen
#endif
  :: job == Update -> ok = (seen == (files & BIT(1)))
  :: job == Delete -> atomic { UNLESS(client_raising) -> ok = (mark == seen); hive_raising[me] = ok }
  fi
}

inline publish() {
  if
  :: job == Create -> atomic { ok = !(files & BIT(id)); if :: ok -> created() :: else fi }
  :: job == Update && !seen /* not_found */
  :: job == Update && seen ->
     ok = (files & BIT(1)) != 0;
#ifdef NO_EXCHANGE
     if :: ok -> files = files | BIT(1) :: else fi
#endif
  :: job == Delete ->
     atomic {
       if :: seen == EMPTY || seen < id -> mark = id; client_has_mark = false :: else fi;
       hive_raising[me] = false
     };
     unlink()
  fi
}

inline acknowledge() { seen = 0; hive_raising[me] = false }

#include "protocol.pml"

proctype Hive(byte me; mtype job, next) {
  byte id, seen, lost;
  bool ok, held, committed;
  {
    do
    :: job -> write(); atomic { job = next; next = 0 }
    :: else -> break
    od
  } unless { dead[me] -> bury() };
  atomic { hive_raising[me] = false; id = 0; seen = 0; lost = 0; job = 0; next = 0; finished++ }
}

proctype Client() {
  byte id, seen;
  client_lock();
  id = HIGHEST(files);
  id = MAX(id, mark) + 1;
  atomic { created() };
  client_unlock();

  if :: id = 1 :: skip fi;
  atomic { UNLESS(hive_raising[1] || hive_raising[2]) -> client_raising = true; seen = mark };
  if
  :: seen < id ->
     atomic { mark = EMPTY; client_has_mark = true };
     atomic { if :: client_has_mark -> mark = id :: else fi }
  :: else
  fi;
  client_raising = false;
  unlink();
  finished++
}

init {
  atomic { run Hive(1, Create, Delete); run Hive(2, Update, Create); run Client() };
  finished == 3;
  assert(!(files & deleted));
  assert(MAX(HIGHEST(files), mark) >= HIGHEST(used)) /* so the next id is new too */
}
