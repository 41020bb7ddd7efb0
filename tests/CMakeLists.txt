find_package(GTest REQUIRED)

# NAME_test files join by themselves, unless NAME starts with a family that is not built.
file(GLOB files CONFIGURE_DEPENDS *_test.cpp *_test.cu *_test.*.cpp *_test.*.cu)
foreach(family IN LISTS RUNGS_ALL_FAMILIES)
  if(NOT family IN_LIST RUNGS_BUILT_FAMILIES)
    list(FILTER files EXCLUDE REGEX "/${family}_[^/]*$")
  endif()
endforeach()

function(rungs_test_program target)
  add_executable(${target})
  rungs_add_sources(${target} PORTABLE FILES ${ARGN})
  target_include_directories(${target} PRIVATE . ../kernels ../harness ../benchmarks)
  target_compile_definitions(${target} PRIVATE RUNGS_HAS_CUDA=$<BOOL:${RUNGS_HAS_CUDA}>)
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O1> $<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda>)
  target_link_libraries(${target} PRIVATE rungs::suite)
endfunction()

set(flawed "")
if(matmul IN_LIST RUNGS_BUILT_FAMILIES)
  set(flawed flawed_matmul.cu)
  # rungs_bench with broken rungs added, for the tests in cli/.
  rungs_test_program(rungs_bench_flawed flawed_main.cpp ${flawed})
endif()

rungs_test_program(rungs_tests main.cpp spin.cu ${flawed} ${files})
target_link_libraries(rungs_tests PRIVATE GTest::gmock GTest::gtest)
add_test(NAME rungs_tests COMMAND rungs_tests)

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/shim/CMakeLists.txt)
  add_subdirectory(shim)
endif()
