add_executable(bench_nested nested.cpp)
add_executable(bench_nested_bare nested.cpp)
target_compile_definitions(bench_nested_bare PRIVATE CYCLESCOPE_DISABLE)
add_executable(bench_scope_cost scope_cost.cpp)
add_executable(bench_beacon beacon.cpp)
foreach(workload bench_nested bench_nested_bare bench_scope_cost bench_beacon)
  target_link_libraries(${workload} PRIVATE cyclescope::probe)
endforeach()

file(GLOB figures CONFIGURE_DEPENDS *_figures.cpp)
add_executable(cyclescope-bench main.cpp ${figures})
target_link_libraries(cyclescope-bench PRIVATE cs_ui test_support)

add_custom_target(benchmarks)
add_dependencies(benchmarks cyclescope-bench bench_nested bench_nested_bare bench_scope_cost bench_beacon
                 cyclescope cyclescope-demo cyclescope-gui)
