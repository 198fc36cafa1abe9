# Run with -P. Puts the object PRELINKED into the archive ARCHIVE, with every symbol but the C API's made local.
# NM, OBJCOPY and AR are the target's tools.

function(run)
  execute_process(COMMAND ${ARGV} OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
  set(output "${output}" PARENT_SCOPE)
endfunction()

# objcopy cannot make GCC's "unique" symbols local, unless it has made them weak first.
run("${NM}" --portability --defined-only "${PRELINKED}")
string(REGEX MATCHALL "[^ \n]+ u " unique "${output}")
list(TRANSFORM unique REPLACE "(.+) u " "--weaken-symbol=\\1")
run("${OBJCOPY}" ${unique} "${PRELINKED}" edgeinfer.o)
run("${OBJCOPY}" --wildcard --keep-global-symbol=ei_* edgeinfer.o)
run("${AR}" rcsD "${ARCHIVE}" edgeinfer.o)
file(REMOVE edgeinfer.o)
