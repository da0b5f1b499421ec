/* A Boost.Context fiber that is resumed once, and then calls a function with wrong CFI. */
#include <boost/context/fiber.hpp>

#include "faulty.h"

int main()
{
	using boost::context::fiber;
	fiber child{[](fiber &&parent) {
		parent = std::move(parent).resume();
		faulty();
		return std::move(parent);
	}};

	child = std::move(child).resume();
	child = std::move(child).resume();
}
