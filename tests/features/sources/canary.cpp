// Shows what `syclink compile` does to an object, in a fraction of a real source's time.
template <class Name, class Body> [[clang::sycl_kernel]] void kernel(const Body &body) { body(); }

#ifdef PRIVATE_NAMES
static constexpr int variable = 1;
#define NAME __builtin_sycl_unique_stable_id(variable)
#else
#define NAME "public"
#endif

void submit(const char **name) {
  *name = NAME;
  kernel<class Canary>([=] { *name = NAME; });
}
