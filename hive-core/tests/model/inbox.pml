/* Two Hive writers and a client append to one file. No acknowledged row is lost or doubled.
 *
 * The file is a set of rows, one bit each. Metadata is taken to prove nothing, as with a coarse clock.
 */

byte file = 1, acknowledged = 1;
bool client_has_file; /* its descriptor still leads to the file at the path */

/* The read takes no lock, and may believe a file that the client has just emptied. */
inline stage() { atomic { seen = file; assert(!(seen & (1 << me))) } }
inline check() { ok = (file == seen) }
inline publish() { atomic { file = seen | (1 << me); client_has_file = false } }
inline acknowledge() { acknowledged = acknowledged | (1 << me) }

#include "protocol.pml"

proctype Hive(byte me) {
  byte seen, lost;
  bool ok, held, committed;
  { write() } unless { dead[me] -> bury() };
  finished++
}

proctype Client() {
  byte seen, row = 8;
  do
  :: row > 16 -> break
  :: else ->
#ifndef CLIENT_IGNORES_LOCKS
     client_lock();
#endif
     seen = file;
     if :: dead[CLIENT] = true; break :: skip fi;
     atomic { file = 0; client_has_file = true };
#ifdef CLIENT_DIES_MID_WRITE
     if :: dead[CLIENT] = true; break :: skip fi;
#endif
     atomic { if :: client_has_file -> file = seen | row :: else fi };
     if :: dead[CLIENT] = true; break :: skip fi;
#ifndef CLIENT_IGNORES_LOCKS
     client_unlock();
#endif
     atomic { acknowledged = acknowledged | row; row = row * 2; seen = 0 }
  od;
  finished++
}

init {
  atomic { run Hive(1); run Hive(2); run Client() };
  finished == 3;
  assert((file & acknowledged) == acknowledged)
}
