#include "base/failure.h"
#include <stdarg.h>
#include <stdio.h>

void wf_fail(wf_failure *failure, const char *format, ...) {
  if (wf_failed(failure)) return;
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(failure->message, sizeof failure->message, format, arguments);
  va_end(arguments);
}
