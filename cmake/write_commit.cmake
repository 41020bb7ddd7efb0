# Writes the commit that results name. A tree without .git is told it by RUNGS_COMMIT.
set(commit "$ENV{RUNGS_COMMIT}")
if(NOT commit AND EXISTS ${ROOT}/.git)
  execute_process(COMMAND git -C ${ROOT} describe --always --dirty --exclude=* --abbrev=10
                  OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if(NOT commit)
  set(commit unknown)
endif()
file(CONFIGURE OUTPUT ${SOURCE} CONTENT [[
namespace rungs::bench {
extern const char* const kBuiltCommit = R"commit(${commit})commit";
}
]])
