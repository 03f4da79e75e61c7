#ifndef SALVO_TESTS_MOCK_HOST_H
#define SALVO_TESTS_MOCK_HOST_H

int mock_open_timers(void);

#endif
