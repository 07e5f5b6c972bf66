// Every kind of symbol and many kinds of instruction, without sycl.hpp. The macros make edits.
#define DEVICE __attribute__((sycl_device))
#define APART __attribute__((noinline))
#ifndef FACTOR
#define FACTOR 3
#endif
#ifndef TEXT
#define TEXT "n=%d; preds = %d"
#endif
#ifndef FIELD
#define FIELD short
#endif
#ifndef ATTRIBUTE
#define ATTRIBUTE
#endif

template <class Name, class Body> [[clang::sycl_kernel]] void kernel(const Body &body) { body(); }

DEVICE int elsewhere(int);
DEVICE int print(const char *, int = 0);
DEVICE __attribute__((weak)) int perhaps(int);

template <class T> struct Box { T low, high; };

#ifdef AHEAD
DEVICE long ahead(Box<long> box, double scale) { return print("ahead") + box.high * scale + 77; }
void start_ahead(long *p) { kernel<class Ahead>([=] { *p = ahead({*p, 5}, 0.25); }); }
#endif
#ifdef SHIFT
#line 500
#endif

struct Meter {
  DEVICE Meter(int);
  DEVICE ~Meter();
  int length;
};
Meter::Meter(int x) : length(FACTOR * x) {}
Meter::~Meter() { elsewhere(length); }

extern const int primes[4];
const int primes[4] = {2, 3, 5, 7};
static const char *const words[] = {"common", "weak hidden", "internal global"};

static APART int helper(int x) { return print(TEXT, x) + words[x % 3][x]; }
inline APART int shared_inline(int x) { return primes[x & 3]; }
template <class T> APART T twice(T x) { return x + x; }

extern "C" {
DEVICE APART ATTRIBUTE int strong(int x) { return helper(x) + shared_inline(x) + twice(x); }
DEVICE __attribute__((weak)) int replaceable(int x) { return perhaps(x); }
DEVICE APART __attribute__((visibility("hidden"))) int concealed(int x) { return elsewhere(x); }

DEVICE APART int boxed(Box<FIELD> *boxes, int n) {
  int sum = 0;
#pragma unroll 2
  for (int i = 0; i < n; ++i) sum += boxes[i].high > 3 ? boxes[i].low : -i;
  return sum;
}

typedef float Four __attribute__((ext_vector_type(4)));
DEVICE float mixed(Four a, Four *b, int *counter, int choice, double wide) {
  Four c = a.wzyx * *b;
  c[choice & 3] = -c.x;
  int expected = 4;
  __atomic_compare_exchange_n(counter, &expected, 9, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
  __atomic_store_n(counter, __atomic_load_n(counter + 1, __ATOMIC_ACQUIRE), __ATOMIC_RELEASE);
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
  switch (__atomic_fetch_add(counter, 2, __ATOMIC_RELAXED)) {
  case 1: return c.y;
  case 20: return elsewhere(choice);
  case 300: return c[choice] * wide;
  case 4000: __builtin_unreachable();
  }
  return choice && c.z < 1.5f;
}
}

void start(int *p) {
  kernel<class First>([=] { *p = strong(Meter(*p).length); });
  kernel<class Second>([=] { *p = replaceable(*p) + concealed(*p); });
}
