// The floor for processes.py: THREADS threads start /bin/true COUNT times in all, and do no more.
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static atomic_int left, passed;

static void *start_some(void *unused) {
  while (left-- > 0) {
    int status = 1;
    pid_t child = vfork();
    if (child == 0) {
      execl("/bin/true", "true", (char *)NULL);
      _exit(127);
    }
    if (child > 0) waitpid(child, &status, 0);
    passed += status == 0;
  }
  return unused;
}

int main(int argc, char **argv) {
  if (argc != 3) return fputs("usage: floor COUNT THREADS\n", stderr), 2;
  left = atoi(argv[1]);
  int count = atoi(argv[2]);
  pthread_t threads[count];
  for (int thread = 0; thread < count; thread++)
    if (pthread_create(&threads[thread], NULL, start_some, NULL)) return 1;
  for (int thread = 0; thread < count; thread++) pthread_join(threads[thread], NULL);
  printf("%d passed\n", passed);
}
