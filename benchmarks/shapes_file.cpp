#include "shapes_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <boost/tokenizer.hpp>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <optional>
#include <sstream>

#include "rungs/harness/errors.hpp"

namespace rungs::bench {
namespace {

using harness::BadInput;
using Cells = std::vector<std::string>;

constexpr std::size_t kLargestFileBytes = 16 << 20;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

struct Header {
  char separator;
  Cells columns;
  const harness::Family* family;  // null for a single `shape` column
};

Cells split_cells(const std::string& line, char separator) {
  const boost::escaped_list_separator<char> rules("", std::string(1, separator), "\"");
  Cells cells;
  for (const std::string& cell : boost::tokenizer(line, rules)) {
    cells.push_back(boost::to_lower_copy(boost::trim_copy(cell)));
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

std::optional<Header> read_header(const std::string& line) {
  for (const char separator : {',', ';', '\t', '|'}) {
    Cells columns = split_cells(line, separator);
    for (std::string& column : columns) {
      std::ranges::replace_if(column, [](char c) { return c == ' ' || c == '-'; }, '_');
    }
    const auto has = [&](const std::string& name) { return std::ranges::count(columns, name) > 0; };
    for (const harness::Family& family : harness::families()) {
      if (!family.columns.empty() && std::ranges::all_of(family.columns, has)) {
        return Header{separator, columns, &family};
      }
    }
    if (has("shape")) return Header{separator, columns, nullptr};
  }
  return {};
}

// A spreadsheet may write 64 as 64.0 or 64,00. With three zeros it could mean thousands.
std::string without_zero_decimals(const std::string& cell) {
  for (const std::string_view ending : {".0", ",0", ".00", ",00"}) {
    if (cell.ends_with(ending)) return cell.substr(0, cell.size() - ending.size());
  }
  return cell;
}

std::string read_shape(const Header& header, Cells cells) {
  if (cells.size() > header.columns.size()) {
    throw BadInput(fmt::format("the row has {} cells, but the header names {} columns",
                               cells.size(), header.columns.size()));
  }
  cells.resize(header.columns.size());
  harness::NamedValues row;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const std::string& column = header.columns[i];
    if (!column.empty() && !row.emplace(column, without_zero_decimals(cells[i])).second) {
      throw BadInput(fmt::format("the header names the column '{}' twice", column));
    }
  }
  if (!header.family) return row.at("shape");
  return header.family->canonical_shape(header.family->shape_from_row(row));
}

// With every kind of line end as "\n".
std::string read_text(const std::string& path) {
  std::ifstream file(path);
  std::string text(kLargestFileBytes, '\0');
  text.resize(file.read(text.data(), std::ssize(text)).gcount());
  if (file) throw BadInput(fmt::format("{}: a shapes file must be under 16 MiB", path));
  if (!file.eof()) throw BadInput(fmt::format("cannot read {}: {}", path, std::strerror(errno)));
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  boost::replace_all(text, "\r\n", "\n");
  std::ranges::replace(text, '\r', '\n');
  return text;
}

std::string known_headers() {
  std::string text;
  for (const harness::Family& family : harness::families()) {
    if (family.columns.empty()) continue;
    text += fmt::format("'{}' for {}, ", fmt::join(family.columns, ","), family.name);
  }
  return text + "or 'shape'";
}

}  // namespace

std::vector<GivenShape> read_shapes_file(const std::string& path) {
  std::istringstream file(read_text(path));
  std::optional<Header> header;
  std::vector<GivenShape> shapes;
  std::string line;
  for (int number = 1; std::getline(file, line); ++number) {
    if (line.starts_with("# ")) continue;  // a comment, unlike a spreadsheet's #REF!
    if (!header) {
      header = read_header(line);
      continue;
    }
    const Cells cells = split_cells(line, header->separator);
    if (cells.empty()) continue;
    const std::string origin = fmt::format("{}:{}: ", path, number);
    try {
      shapes.push_back({read_shape(*header, cells), header->family, origin});
    } catch (const BadInput& failure) {
      throw BadInput(origin + failure.what());
    }
  }
  if (!header) {
    throw BadInput(fmt::format("{}: no header was found; a UTF-8 CSV needs the columns {}", path,
                               known_headers()));
  }
  if (shapes.empty()) throw BadInput(fmt::format("{}: there is no row below the header", path));
  return shapes;
}

}  // namespace rungs::bench
