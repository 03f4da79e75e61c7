/* The cause of each thread's latest failed Fortran call. Fortran has no thread-local storage. */
#include <stddef.h>
#include <string.h>

/* Exported, as a compiler may evaluate the length of a function's result in the caller. */
__attribute__((visibility("default"))) size_t salvo_fortran_message_length(void);
void salvo_fortran_get_message(char *text);
void salvo_fortran_set_message(const char *text, size_t length);

static _Thread_local struct {
  size_t length;
  char text[1024];
} message;

size_t salvo_fortran_message_length(void) {
  return message.length;
}

void salvo_fortran_get_message(char *text) {
  memcpy(text, message.text, message.length);
}

void salvo_fortran_set_message(const char *text, size_t length) {
  message.length = length < sizeof message.text ? length : sizeof message.text;
  memcpy(message.text, text, message.length);
}
