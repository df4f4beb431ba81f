#!/usr/bin/env bash
# Makes an older tmux behave as 3.7 does: tmux_3_7.sh REAL_TMUX ARGUMENT...
# From 3.7, paste-buffer without -S turns a buffer's ESC into ^[, and leaves the separator alone. Here the text is
# changed as set-buffer or `load-buffer -` stores it, so -S counts only in the same call.
real=$1
shift
if [ "$*" = -V ]; then exec echo "tmux 3.7"; fi

nested_raw_paste='^(.*paste-buffer[^;]*) -S( .*)?$'
command=
raw=false
loads=false
plain=()
escaped=()
for arg in "$@"; do
  case $arg in
  set-buffer | paste-buffer | ";") command=$arg ;;
  load-buffer) command=$arg loads=true ;;
  esac
  # The real tmux may not know -S, so it is taken out, also from a command that is given as one argument.
  if [ "$command $arg" = "paste-buffer -S" ]; then
    raw=true
    continue
  elif [[ $arg =~ $nested_raw_paste ]]; then
    raw=true
    arg=${BASH_REMATCH[1]}${BASH_REMATCH[2]}
  fi
  plain+=("$arg")
  if [ "$command" = set-buffer ]; then arg=${arg//$'\033'/^[}; fi
  escaped+=("$arg")
done

if $raw; then exec "$real" "${plain[@]}"; fi
if $loads; then exec < <(sed $'s/\033/^[/g'); fi
exec "$real" "${escaped[@]}"
