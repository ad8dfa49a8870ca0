// Plays TensorRT's part towards the plugin, since its builder and engines need a GPU. Python calls it through ctypes.
#include <NvInferRuntime.h>
#include <dlfcn.h>

#include <cstdio>
#include <vector>

using namespace nvinfer1;

namespace {

struct Logger : ILogger {
    void log(Severity severity, const char* message) noexcept override {
        std::fprintf(stderr, "logged at severity %d: %s\n", int(severity), message);
    }
} logger;

struct LoggerFinder : ILoggerFinder {
    ILogger* findLogger() override { return &logger; }
} logger_finder;

struct Dimension : IDimensionExpr {
    int64_t size;
};

struct ExprBuilder : IExprBuilder {};

IPluginV3OneBuild& building(IPluginV3* plugin) {
    return *static_cast<IPluginV3OneBuild*>(plugin->getCapabilityInterface(PluginCapabilityType::kBUILD));
}

IPluginV3OneRuntime& running(IPluginV3* plugin) {
    return *static_cast<IPluginV3OneRuntime*>(plugin->getCapabilityInterface(PluginCapabilityType::kRUNTIME));
}

std::vector<DynamicPluginTensorDesc> dynamic(const PluginTensorDesc* tensors, int32_t inputs) {
    std::vector<DynamicPluginTensorDesc> descs(inputs + 1);
    for (int32_t i = 0; i <= inputs; ++i) descs[i].desc = tensors[i];
    return descs;
}

template <typename Function>
Function* symbol(const char* library, const char* name) {
    void* handle = dlopen(library, RTLD_NOW);
    void* address = handle ? dlsym(handle, name) : nullptr;
    if (!address) std::fprintf(stderr, "%s\n", dlerror());
    return reinterpret_cast<Function*>(address);
}

IPluginRegistry* registry;
IPluginRegistry::PluginLibraryHandle registered;

}  // namespace

// `tensors` is always the inputs followed by the output.
extern "C" {

IPluginCreatorInterface* load_directly(const char* library) {
    const auto set_logger_finder = symbol<void(ILoggerFinder*)>(library, "setLoggerFinder");
    const auto get_creators = symbol<IPluginCreatorInterface* const*(int32_t&)>(library, "getCreators");
    if (!set_logger_finder || !get_creators) return nullptr;
    set_logger_finder(&logger_finder);
    int32_t count = 0;
    IPluginCreatorInterface* const* creators = get_creators(count);
    return count == 1 ? *creators : nullptr;
}

IPluginCreatorInterface* load_into_runtime(const char* library, const char* runtime) {
    const auto get_registry = symbol<IPluginRegistry*()>(runtime, "getPluginRegistry");
    if (!get_registry) return nullptr;
    if (registered) registry->deregisterLibrary(registered);
    registry = get_registry();
    registered = registry->loadLibrary(library);
    return registry->getCreator("AlightDeformConv2d", "1", "");
}

const PluginFieldCollection* field_names(IPluginCreatorV3One* creator) { return creator->getFieldNames(); }

IPluginV3* create(IPluginCreatorV3One* creator, const PluginFieldCollection* fields, TensorRTPhase phase) {
    return creator->createPlugin("layer", fields, phase);
}

void destroy(IPluginV3* plugin) { delete plugin; }

IPluginV3* clone_plugin(IPluginV3* plugin) { return plugin->clone(); }

void identify(IPluginV3* plugin, const char** names) {
    const auto& core = *static_cast<IPluginV3OneCore*>(plugin->getCapabilityInterface(PluginCapabilityType::kCORE));
    names[0] = core.getPluginName(), names[1] = core.getPluginVersion(), names[2] = core.getPluginNamespace();
}

// Fills in the output's type and shape.
int32_t infer_output(IPluginV3* plugin, PluginTensorDesc* tensors, int32_t inputs) {
    std::vector<DataType> types(inputs);
    std::vector<DimsExprs> shapes(inputs);
    std::vector<Dimension> dimensions(inputs * Dims::MAX_DIMS);
    for (int32_t i = 0; i < inputs; ++i) {
        types[i] = tensors[i].type;
        shapes[i].nbDims = tensors[i].dims.nbDims;
        for (int32_t axis = 0; axis < shapes[i].nbDims; ++axis) {
            Dimension& dimension = dimensions[i * Dims::MAX_DIMS + axis];
            dimension.size = tensors[i].dims.d[axis];
            shapes[i].d[axis] = &dimension;
        }
    }

    IPluginV3OneBuild& build = building(plugin);
    PluginTensorDesc& output = tensors[inputs];
    DimsExprs shape;
    ExprBuilder builder;
    if (build.getNbOutputs() != 1 || build.getOutputDataTypes(&output.type, 1, types.data(), inputs) ||
        build.getOutputShapes(shapes.data(), inputs, nullptr, 0, &shape, 1, builder))
        return 1;
    output.dims.nbDims = shape.nbDims;
    for (int32_t axis = 0; axis < shape.nbDims; ++axis)
        output.dims.d[axis] = static_cast<const Dimension*>(shape.d[axis])->size;
    return 0;
}

int32_t supports(IPluginV3* plugin, const PluginTensorDesc* tensors, int32_t inputs) {
    for (int32_t position = 0; position <= inputs; ++position)
        if (!building(plugin).supportsFormatCombination(position, dynamic(tensors, inputs).data(), inputs, 1)) return 0;
    return 1;
}

int32_t configure(IPluginV3* plugin, const PluginTensorDesc* tensors, int32_t inputs) {
    const std::vector<DynamicPluginTensorDesc> descs = dynamic(tensors, inputs);
    return building(plugin).configurePlugin(descs.data(), inputs, &descs.back(), 1);
}

int32_t tactic_count(IPluginV3* plugin) { return building(plugin).getNbTactics(); }

int32_t list_tactics(IPluginV3* plugin, int32_t* tactics, int32_t count) {
    return building(plugin).getValidTactics(tactics, count);
}

const PluginFieldCollection* serialise(IPluginV3* plugin) { return running(plugin).getFieldsToSerialize(); }

IPluginV3* attach(IPluginV3* plugin) { return running(plugin).attachToContext(nullptr); }

int32_t change_shape(IPluginV3* plugin, const PluginTensorDesc* tensors, int32_t inputs) {
    return running(plugin).onShapeChange(tensors, inputs, tensors + inputs, 1);
}

int32_t enqueue(IPluginV3* plugin, const PluginTensorDesc* tensors, int32_t inputs, void* const* data, int32_t tactic) {
    return running(plugin).setTactic(tactic) ||
           running(plugin).enqueue(tensors, tensors + inputs, data, data + inputs, nullptr, nullptr);
}
}
