#include "rungs/bench_main.hpp"

int main(int argc, char** argv) { return rungs::bench_main(argc, argv); }
