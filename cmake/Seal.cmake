# Links INPUTS into the object file `output`, in which only the `salvo_` names stay global.
# Nothing else in it can then clash with the host's names. For that, common symbols are given their
# space (-d), and section groups are dissolved, for which the linker might take the host's.
function(salvo_seal output)
  cmake_parse_arguments(PARSE_ARGV 1 seal "" "" "INPUTS;DEPENDS")
  add_custom_command(OUTPUT ${output} DEPENDS ${seal_DEPENDS} COMMAND_EXPAND_LISTS VERBATIM
    COMMAND ${CMAKE_LINKER} -r -d -o ${output} ${seal_INPUTS}
    COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=salvo_* --remove-section=.group
            ${output})
endfunction()
