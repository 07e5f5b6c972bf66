#include "work_group.hpp"

CHECK("work_group_static: caller", work_group_caller) { return fill_tile<class CallTile>(4); }
CHECK("local accessor: caller", call_accessor) { return fill_accessor<class CallAccessor>(5); }
CHECK("group_local_memory: caller", call_local) { return fill_group_local<class CallLocal>(6); }
