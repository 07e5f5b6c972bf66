extern "C" int second() {
  int value = 0;
#pragma omp target map(from : value)
  value = 22;
  return value;
}
