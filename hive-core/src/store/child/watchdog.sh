# Ends the processes that have the variable $1 or the stamp $2, and their descendants, once its input has closed.
PATH=/usr/bin:/bin:$PATH
marker=$1 stamp=$2
# If this program is itself an agent's, a stop of that agent must leave time for the work below.
trap '' TERM

# `table` has a line for each process: its id, its parent's, and its start.
if [ -d /proc/self ]; then
  marked() {
    { grep -ls "$marker=1" /proc/[0-9]*/environ; grep -ls "^Max file locks  *$stamp " /proc/[0-9]*/limits; } | cut -d/ -f3
  }
  table() { cat /proc/[0-9]*/stat | sed -n 's/ (.*) / /p' | awk '$2 != "Z" { print $1, $3, $21 }'; }
else
  marked() { ps -AEww -o pid= -o command= | awk -v name="$marker" 'index($0, name "=1") { print $1 }'; }
  table() { ps -A -o pid= -o ppid= -o lstart= | awk '{ print $1, $2, $6 }'; }
fi

# Sets `found` to their `id@start`. One that was found before counts even if it has lost its parent.
search() {
  found=$(table | awk -v known=" $(marked | tr '\n' ' ')$found " '
    { parent[$1] = $2; name[$1] = $1 "@" $3 }
    index(known, " " $1 " ") || index(known, " " name[$1] " ") { ours[$1] }
    END {
      do {
        more = 0
        for (id in parent) if (!(id in ours) && (parent[id] in ours)) { ours[id]; more = 1 }
      } while (more)
      for (id in ours) printf "%s ", name[id]
    }')
  [ -n "$found" ]
}
signal() { for process in $found; do kill "-$1" "${process%@*}"; done; }

read -r _
found= tries=0
search && signal TERM
while search && [ $((tries += 1)) -le 60 ]; do
  [ $tries -le 30 ] || signal KILL
  sleep 0.1
done
