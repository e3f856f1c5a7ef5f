# Bash completion for cyclescope and cyclescope-gui. It reads commands, options and choices from their --help.

_cyclescope() {
  local program=${1/#\~/$HOME} word=$2 previous=$3 i help line words
  COMPREPLY=()
  for ((i = 1; i < COMP_CWORD; i++)); do
    [[ ${COMP_WORDS[i]} == -- ]] || continue
    if declare -F _command_offset >/dev/null; then _command_offset $((i + 1)); fi
    return
  done

  help=$("$program" --help 2>/dev/null)
  words=$(sed -n '/^Subcommands:/,/^$/s/^  \([a-z-]\+\).*/\1/p' <<<"$help")
  if ((COMP_CWORD > 1)) && grep -qxF -- "${COMP_WORDS[1]}" <<<"$words"; then
    help=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null)
    words=
  fi

  # The previous option's line, as "-o,--output FILE  What it is for".
  line=$(awk -v option="$previous" '/^  -/ && index("," $1 ",", "," option ",") { print substr($0, 3) }' <<<"$help")
  local takes='^[^ ]+ ([A-Z][^ ]*)' choices='  (One of )?([a-z-]+( \(the default\))?((, | or )[a-z-]+)+)$'
  if [[ $line =~ $takes && ${BASH_REMATCH[1]} != FILE && ${BASH_REMATCH[1]} != OUT* ]]; then
    if [[ ${BASH_REMATCH[1]} == EVENT* ]]; then
      local names
      mapfile -t names < <("${program%-gui}" list --format csv 2>/dev/null | tail -n +2 | cut -d, -f1)
      for i in "${names[@]}"; do
        if [[ $i == "${word##*,}"* ]]; then COMPREPLY+=("${word%"${word##*,}"}$i"); fi
      done
      return
    elif [[ ${BASH_REMATCH[1]} == PID ]]; then
      words=$(cd /proc && echo [0-9]*)
    elif [[ $line =~ $choices ]]; then
      words=$(sed 's/ (the default)//; s/,\| or / /g' <<<"${BASH_REMATCH[2]}")
    else
      compopt +o default 2>/dev/null
    fi
  elif [[ $word == -* ]]; then
    words=$(awk '/^  -/ { gsub(/,/, " ", $1); print $1 }' <<<"$help")
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -o default -F _cyclescope cyclescope cyclescope-gui
