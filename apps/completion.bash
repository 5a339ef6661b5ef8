# shellcheck shell=bash
# Completion for detectnet_v2. Subcommands and flags are read from its own help.

_detectnet_v2() {
  local program=${COMP_WORDS[0]/#\~/$HOME} word=${COMP_WORDS[COMP_CWORD]} choices=''
  local previous=${COMP_WORDS[COMP_CWORD - 1]}
  if ((COMP_CWORD == 1)); then
    choices="--help --version $("$program" --help | sed -n '/^SUBCOMMANDS/,$s/^  \([a-z_]\+\).*/\1/p')"
  elif [[ $previous == --device ]]; then
    choices='auto cuda cpu'
  elif [[ $word == -* ]]; then
    choices=$("$program" "${COMP_WORDS[1]}" --help | grep -Eo '^ +(-\w, +)?--[a-z0-9_-]+' |
      grep -Eo -- '--.*')
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

# With -o default, any other word is completed as a file name.
complete -o default -F _detectnet_v2 detectnet_v2
