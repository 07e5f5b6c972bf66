// Prints what the program's entry() returns. With arguments, it follows those instead:
// `load FILE` and `unload FILE` open and close a plugin, `call FILE` prints its entry()'s result,
// and `replace FILE` moves FILE.next into its place.
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>

extern "C" __attribute__((weak)) int entry(int);

int main(int count, char **words) {
  if (count == 1) std::printf("%d\n", entry(3));
  std::map<std::string, void *> plugins;
  for (int at = 1; at + 1 < count; at += 2) {
    const std::string verb = words[at], file = words[at + 1];
    void *&plugin = plugins[file];
    if (verb == "load" && !(plugin = dlopen(file.c_str(), RTLD_NOW))) return std::puts(dlerror());
    if (verb == "unload") dlclose(plugin);
    if (verb == "replace") std::rename((file + ".next").c_str(), file.c_str());
    if (verb == "call") std::printf("%d\n", reinterpret_cast<int (*)(int)>(dlsym(plugin, "entry"))(at));
  }
  // At exit, the runtime of 2025.3 reads the device globals of unloaded plugins, whoever linked them.
  std::fflush(stdout);
  std::_Exit(0);
}
