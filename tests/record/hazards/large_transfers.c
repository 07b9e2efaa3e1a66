// A signal cuts a long read or write short, even one that is then discarded. This program has no
// handlers, so each transfer must be whole.
// options: --rate 1000
// calls: main;fill_pipe 4
// calls: main;receive_all 4
#include <fcntl.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include "tasks.h"

enum {
	SIZE = 32 << 20
};

static char buffer[SIZE], piece[4096];
static int ends[2];

KEEP void *drain(void *unused)
{
	while (read(ends[0], piece, sizeof(piece)) > 0)
		continue;
	return unused;
}
KEEP void *trickle(void *unused)
{
	REPEAT(SIZE / 4096)
		CHECK(write(ends[1], piece, 4096) == 4096);
	return unused;
}

KEEP void fill_pipe(long round)
{
	CHECK((round & 1 ? pipe(ends) : socketpair(AF_UNIX, SOCK_STREAM, 0, ends)) == 0);
	pthread_t reader = start_thread(drain);
	struct iovec halves[] = {{buffer, SIZE / 2}, {buffer, SIZE / 2}};
	CHECK((round & 2 ? writev(ends[1], halves, 2) : write(ends[1], buffer, SIZE)) == SIZE);
	close(ends[1]);
	pthread_join(reader, NULL);
}

KEEP void receive_all(void)
{
	CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
	pthread_t writer = start_thread(trickle);
	CHECK(recv(ends[0], buffer, SIZE, MSG_WAITALL) == SIZE);
	pthread_join(writer, NULL);
}

int main(void)
{
	REPEAT(4) {
		fill_pipe(i);
		receive_all();
		CHECK(read(open("/dev/zero", O_RDONLY), buffer, SIZE) == SIZE);
		CHECK(getrandom(buffer, SIZE / 8, 0) == SIZE / 8);
	}
	return 0;
}
