// Names of several kinds, each called a different number of times.
#include "../hazards/hazard.h"

namespace shapes
{
template <typename T> struct Box {
	KEEP T area(T side) const
	{
		return side * side;
	}
};

KEEP int scale(int x)
{
	return x * 1000;
}
KEEP double scale(double x)
{
	return x * 1000;
}
} // namespace shapes

extern "C" {
KEEP static long hidden(long x)
{
	return x * 7 + 1000;
}
KEEP long größe(long x)
{
	return x * 9 + 1000;
}
}

int main()
{
	REPEAT(10)
		shapes::Box<int>().area(1);
	REPEAT(20)
		shapes::scale(1);
	REPEAT(30)
		shapes::scale(1.0);
	REPEAT(40)
		hidden(i);
	REPEAT(50)
		größe(i);
	return 0;
}
