// The row numbers that pandas and R write beside a table.
#pragma once

#include "host/io/table.hpp"

namespace ufm {

// What pandas calls a column of row numbers that it wrote and has read back.
inline bool is_unnamed_index(std::string_view name) { return name.starts_with("Unnamed: 0"); }

// An index under a name may be meant, so it stays, with a warning.
void question_index(Table& table);

}  // namespace ufm
