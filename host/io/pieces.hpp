// A recording in pieces: the files or keys that a pattern names, joined into one table.
#pragma once

#include "host/io/categories.hpp"
#include "host/io/containers.hpp"
#include "host/io/table.hpp"

namespace ufm {

// Both are in natural order, with 2 before 10. A name that is there is never taken for a pattern.
// The sources keep any :KEY.
std::vector<std::string> matching_files(const std::string& source);
std::vector<std::string> matching_keys(const Container& container, const std::string& key);

class JoinedTable {
 public:
  [[nodiscard]] Index rows() const { return rows_; }

  // Throws InputError if its columns are not those of the first piece.
  void add(Table piece);
  Table finish();

 private:
  void take_values(const Table& piece);

  Table first_;  // With the notes of all.
  std::string last_label_;
  Index pieces_ = 0;
  Index rows_ = 0;
  std::vector<double> values_;
  Categories categories_;
};

}  // namespace ufm
