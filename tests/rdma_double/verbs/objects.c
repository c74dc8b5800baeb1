#include "objects.h"
#include <stdlib.h>

object *objects;

void *allocate(size_t size) {
  void *memory = calloc(1, size ? size : 1);
  require(memory, "allocate memory");
  return memory;
}

void *make_object(size_t size, const char *kind, struct ibv_context *owner) {
  object *made = allocate(size);
  *made = (object){.next = objects, .context = owner, .nic = owner ? (device *)owner->device : NULL, .kind = kind};
  return objects = made;
}

object *live(object *used, const char *caller) {
  if (!used) violation("lifetime", "%s was given NULL.", caller);
  if (used->destroyed) violation("lifetime", "%s was given a destroyed %s.", caller, used->kind);
  return used;
}

bool is_live(const object *candidate, const char *kind) {
  return !candidate->destroyed && !strcmp(candidate->kind, kind);
}
