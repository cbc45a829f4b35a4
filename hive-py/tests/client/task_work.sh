#!/bin/sh
# What each task's agent does in `test_killed_runs.py`. Doing it again changes only its `turns` file.
# $1 is a folder outside the repository, in which each turn is noted once its work is on the disk.
task=${PWD##*-} turn=$(cat /proc/sys/kernel/random/uuid)
put() { cat >"$2/$turn" && mv "$2/$turn" "$1"; }
echo "$turn" >>"turns-$task"
echo "$task $turn" >>"$1/turns"
case $task in
  1) echo one >one && git add one && git -c user.name=A -c user.email=a@localhost commit -qm Own ;;
  2 | 3) { grep -v '^[<=>]' shared; echo "from $task"; } | sort -u | put shared "$1" ;;
  4) if git cat-file -e HEAD:bad || [ -e good ]; then touch good && rm -f bad; else touch bad; fi ;;
  5) cat one shared good | put summary "$1" ;;
  6) touch bad ;;
esac >/dev/null 2>&1
exit 0
