cmake_minimum_required(VERSION 3.20)
project(retry CXX)
enable_testing()

find_package(GTest REQUIRED)
add_executable(retry_test retry_test.cc)
target_compile_options(retry_test PRIVATE -g)
target_link_libraries(retry_test GTest::gtest_main)

find_program(SURELY surely REQUIRED)
add_test(NAME retry_test_is_sturdy COMMAND ${SURELY} test --junit retry_test.xml -- $<TARGET_FILE:retry_test>)
set_tests_properties(retry_test_is_sturdy PROPERTIES LABELS surely)
