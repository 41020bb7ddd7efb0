# The plain rungs once more, compiled as C++ against the shim, under ASan and UBSan. Their tables
# take the place of the library's at link time, so the harness's registry lists these copies.
find_package(GTest REQUIRED)
set(kernels ${PROJECT_SOURCE_DIR}/kernels)

add_executable(rungs_shim_tests fibers.cpp main.cpp planted_bugs_test.cpp)
target_include_directories(rungs_shim_tests BEFORE PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} ${kernels})
target_link_libraries(rungs_shim_tests PRIVATE rungs::harness GTest::gtest)
target_link_options(rungs_shim_tests PRIVATE -fsanitize=address,undefined)

set(sanitized -O1 -g1 -fno-strict-aliasing -fsanitize=address,undefined -fno-sanitize-recover=all)
set_property(SOURCE planted_bugs_test.cpp PROPERTY COMPILE_OPTIONS ${sanitized})

foreach(family IN LISTS RUNGS_BUILT_FAMILIES)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${kernels}/${family}/*.cpp ${kernels}/${family}/*.cu)
  set(plain "")
  foreach(path IN LISTS files)
    rungs_read_file_name(${path})
    if(file_plain)
      list(APPEND plain ${path})
      # nvcc, too, includes its runtime's header before the file's first line.
      set_source_files_properties(${path} PROPERTIES LANGUAGE CXX COMPILE_OPTIONS
                                  "${sanitized};-include;cuda_language.hpp")
    endif()
  endforeach()
  target_sources(rungs_shim_tests PRIVATE ${plain})
  rungs_add_table(rungs_shim_tests ${family} ON_CPU BUILT ${plain})
  if(plain)
    add_test(NAME shim/${family} COMMAND rungs_shim_tests --gtest_filter=${family}/*)
  endif()
endforeach()

add_test(NAME shim/planted_bugs COMMAND rungs_shim_tests --gtest_filter=Shim*)
