/* Contexts, and their statistics. */
#include "handles.hpp"

#include <array>

namespace {

Context create(std::optional<int> communicator, std::pair<int, int> grid, int backend, int kernels,
               int allocator, int gpu_aware_mpi, int mixed_precision, std::optional<int> device,
               double resize_factor, int64_t host_limit, int64_t pinned_limit, int64_t device_limit,
               const std::optional<nb::bytes> &report,
               const std::optional<nb::bytes> &kernel_cache) {
  auto options = sized<salvo_context_options>();
  options.backend = static_cast<salvo_backend>(backend);
  options.kernels = static_cast<salvo_kernels>(kernels);
  options.device_allocator = static_cast<salvo_allocator>(allocator);
  options.gpu_aware_mpi = static_cast<salvo_switch>(gpu_aware_mpi);
  options.mixed_precision = static_cast<salvo_switch>(mixed_precision);
  options.device = device ? &*device : nullptr;
  options.resize_factor = resize_factor;
  options.host_limit = host_limit;
  options.pinned_limit = pinned_limit;
  options.device_limit = device_limit;
  options.report = text_or_null(report);
  options.kernel_cache = text_or_null(kernel_cache);
  return {Session::open(options, communicator, grid.first, grid.second)};
}

struct Statistics {
  salvo_counters counters = sized<salvo_counters>();
  std::vector<salvo_timer_stats> timers;
  std::vector<salvo_provider_stats> providers;
  std::vector<salvo_shape_stats> shapes;
  std::vector<salvo_memory_stats> memory;
};

template <class Entry, class Index>
std::vector<Entry> get_all(salvo_status (*get)(const salvo_context *, Index, Entry *),
                           const salvo_context *context, int64_t count) {
  std::vector<Entry> entries(static_cast<size_t>(count), sized<Entry>());
  for (size_t i = 0; i < entries.size(); i++)
    check(get(context, static_cast<Index>(i), &entries[i]));
  return entries;
}

Statistics get_statistics(Session &session) {
  Statistics all;
  session.local([&] {
    const salvo_context *context = session.get().context;
    check(salvo_context_get_counters(context, &all.counters));
    all.timers = get_all(salvo_context_get_timer, context, all.counters.timers);
    all.providers = get_all(salvo_context_get_provider, context, all.counters.providers);
    all.shapes = get_all(salvo_context_get_shape, context, all.counters.shapes);
    all.memory = get_all(salvo_context_get_memory, context, SALVO_MEMORY_DEVICE + 1);
    return SALVO_SUCCESS;
  });
  return all;
}

/* This rank's figures, under their names in salvo.h. */
nb::dict statistics(const Context &self) {
  const Statistics all = get_statistics(*self.session);
  const salvo_counters &c = all.counters;
  nb::dict timers, providers, shapes, memory;
  for (const salvo_timer_stats &timer : all.timers)
    timers[timer.name] =
        dict_of(FIELD(timer, calls), FIELD(timer, self_seconds), FIELD(timer, total_seconds));
  for (const salvo_provider_stats &provider : all.providers)
    providers[provider.name] = provider.flop;
  for (const salvo_shape_stats &shape : all.shapes)
    shapes[nb::str("{}x{}x{}").format(shape.m, shape.n, shape.k)] = shape.products;
  const std::array<const char *, 3> spaces = {"host", "pinned", "device"};
  for (size_t space = 0; space < spaces.size(); space++) {
    const salvo_memory_stats &m = all.memory[space];
    memory[spaces[space]] =
        dict_of(FIELD(m, used), FIELD(m, peak_used), FIELD(m, reserved), FIELD(m, peak_reserved),
                FIELD(m, requests), FIELD(m, system_allocations), FIELD(m, system_frees),
                FIELD(m, system_seconds), FIELD(m, last_growth));
  }
  return dict_of(FIELD(c, backend), FIELD(c, multiplies), FIELD(c, reductions), FIELD(c, products),
                 FIELD(c, flop), FIELD(c, single_flop), FIELD(c, bytes_sent),
                 FIELD(c, messages_sent), FIELD(c, all_bytes_sent), FIELD(c, bytes_to_device),
                 FIELD(c, bytes_from_device), FIELD(c, value_bytes_to_device),
                 FIELD(c, value_bytes_from_device), FIELD(c, device_waits),
                 FIELD(c, kernel_seconds), FIELD(c, profiler_bytes), std::pair("timers", timers),
                 std::pair("flop_by_provider", providers), std::pair("products_by_shape", shapes),
                 std::pair("memory", memory));
}

} // namespace

void bind_contexts(nb::module_ &module) {
  using namespace nb::literals;
  nb::class_<Context>(module, "Context")
      .def_prop_ro("is_open", [](const Context &self) { return self.session->is_open(); })
      .def("close", [](const Context &self, bool waits) { self.session->close(waits); })
      .def("statistics", statistics)
      .def("trim",
           [](const Context &self) {
             self.session->local([&] { return salvo_context_trim(self.session->get().context); });
           })
      .def("write_report",
           [](const Context &self, const nb::bytes &destination) {
             const char *text = destination.c_str();
             self.session->collective(
                 [&] { return salvo_context_report(self.session->get().context, text); });
           })
      .def("agree",
           [](const Context &self, int status, const std::string &cause) {
             self.session->collective([&] {
               return salvo_grid_agree(self.session->get().grid, static_cast<salvo_status>(status),
                                       cause.c_str());
             });
           })
      .def(
          "share",
          [](const Context &self, const Output<> &array, const Input<int64_t> &bounds) {
            self.session->local([&] {
              self.session->get().roll_call->share(static_cast<char *>(array.data()),
                                                   bounds.data());
              return SALVO_SUCCESS;
            });
          },
          "array"_a.noconvert(), "bounds"_a);
  module.def("create_context", create, "communicator"_a.none(), "grid"_a, "backend"_a, "kernels"_a,
             "device_allocator"_a, "gpu_aware_mpi"_a, "mixed_precision"_a, "device"_a.none(),
             "resize_factor"_a, "host_limit"_a, "pinned_limit"_a, "device_limit"_a,
             "report"_a.none(), "kernel_cache"_a.none());
}
