#include "salvo.h"

const char *salvo_version(void) {
  return SALVO_VERSION_TEXT;
}

const char *salvo_features(void) {
  return SALVO_FEATURES_TEXT;
}
