// Preloaded, it caps socket buffers as a stock net.core.rmem_max and wmem_max do, with no change to the machine.
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

__attribute__((visibility("default"))) int setsockopt(int socket, int level, int option, const void *value,
                                                      socklen_t size) {
  static const int stock = 212992;
  if (level == SOL_SOCKET && (option == SO_RCVBUF || option == SO_SNDBUF) && *(const int *)value > stock)
    value = &stock;
  return (int)syscall(SYS_setsockopt, socket, level, option, value, size);
}
