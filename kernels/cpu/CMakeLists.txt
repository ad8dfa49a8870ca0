find_package(Threads REQUIRED)

add_library(alight_cpu SHARED api.cpp crew.cpp pack.cpp run.cpp isa/portable.cpp)
target_link_libraries(alight_cpu PRIVATE Threads::Threads)
target_compile_options(alight_cpu PRIVATE -Wall -Wextra -fno-fast-math -ffp-contract=fast -fno-trapping-math)
set_target_properties(alight_cpu PROPERTIES SUFFIX .so VISIBILITY_INLINES_HIDDEN ON)

# Only an instruction set's own file may use it; api.cpp chooses among them at run time.
function(add_instruction_set name)
  target_sources(alight_cpu PRIVATE isa/${name}.cpp)
  set_source_files_properties(isa/${name}.cpp PROPERTIES COMPILE_OPTIONS "${ARGN}")
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  set(avx512 -mfma -mavx512f -mavx512bw -mavx512dq -mavx512vl)
  add_instruction_set(avx2 -mfma -mavx2)
  add_instruction_set(avx512 ${avx512})
  add_instruction_set(avx512_vnni ${avx512} -mavx512vnni)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  # GCC's early scheduling hoists so many loads that the sums spill from the registers.
  set(no_spills $<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns>)
  add_instruction_set(neon ${no_spills})
  add_instruction_set(neon_dot ${no_spills} -march=armv8.2-a+dotprod)
endif()

install(TARGETS alight_cpu LIBRARY DESTINATION alight/runtime)
