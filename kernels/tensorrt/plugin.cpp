// AlightDeformConv2d as an IPluginV3: translates TensorRT's calls into those of node.h, and logs what they refuse.
#include <NvInferRuntime.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <new>
#include <numeric>

#include "node.h"

namespace {

using namespace nvinfer1;

constexpr char kName[] = "AlightDeformConv2d";
constexpr char kVersion[] = "1";
constexpr char kNamespace[] = "";

std::atomic<ILoggerFinder*> logger_finder{nullptr};

// Logs the error, if there is one, and returns the status that TensorRT expects.
int32_t report(const char* error) {
    if (!error) return 0;
    char message[256];
    std::snprintf(message, sizeof message, "%s: %s", kName, error);
    ILoggerFinder* finder = logger_finder;
    if (ILogger* logger = finder ? finder->findLogger() : nullptr)
        logger->log(ILogger::Severity::kERROR, message);
    else
        std::fprintf(stderr, "%s\n", message);
    return 1;
}

AlightNodeTensor tensor_of(const PluginTensorDesc& desc, const void* data = nullptr) {
    AlightNodeTensor tensor{ALIGHT_UNSUPPORTED, ALIGHT_UNSUPPORTED, desc.dims.nbDims, {}, const_cast<void*>(data)};
    std::copy_n(desc.dims.d, std::clamp(desc.dims.nbDims, 0, 4), tensor.dims);
    if (desc.type == DataType::kFLOAT) tensor.type = ALIGHT_FP32;
    if (desc.type == DataType::kHALF) tensor.type = ALIGHT_FP16;
    if (desc.format == TensorFormat::kLINEAR) tensor.layout = ALIGHT_NCHW;
    if (desc.format == (desc.type == DataType::kHALF ? TensorFormat::kHWC8 : TensorFormat::kHWC))
        tensor.layout = ALIGHT_NHWC;
    return tensor;
}

AlightNodeTensor tensor_of(DataType type) { return tensor_of({Dims{}, type, TensorFormat::kLINEAR, 1}); }

bool is_static(const Dims& dims) {
    return std::all_of(dims.d, dims.d + dims.nbDims, [](int64_t size) { return size >= 0; });
}

// A node's first `count` fields as TensorRT lists them. They point into the node.
class Fields {
public:
    const PluginFieldCollection* of(const AlightNode& node, int32_t count) {
        for (int32_t i = 0; i < count; ++i) {
            const AlightNodeField field = alight_node_get(&node, i);
            fields_[i] = PluginField(field.name, field.values, PluginFieldType::kINT32, field.count);
        }
        collection_.nbFields = count;
        collection_.fields = fields_;
        return &collection_;
    }

private:
    PluginField fields_[ALIGHT_NODE_FIELDS];
    PluginFieldCollection collection_{};
};

class Plugin final : public IPluginV3, public IPluginV3OneCore, public IPluginV3OneBuild, public IPluginV3OneRuntime {
public:
    explicit Plugin(const AlightNode& node) : node_(node) {}

    IPluginCapability* getCapabilityInterface(PluginCapabilityType type) noexcept override {
        if (type == PluginCapabilityType::kBUILD) return static_cast<IPluginV3OneBuild*>(this);
        if (type == PluginCapabilityType::kRUNTIME) return static_cast<IPluginV3OneRuntime*>(this);
        return static_cast<IPluginV3OneCore*>(this);
    }

    IPluginV3* clone() noexcept override { return new (std::nothrow) Plugin(*this); }

    const char* getPluginName() const noexcept override { return kName; }
    const char* getPluginVersion() const noexcept override { return kVersion; }
    const char* getPluginNamespace() const noexcept override { return kNamespace; }

    int32_t getNbOutputs() const noexcept override { return 1; }

    // Wrong types are refused here, where the cause can be named: TensorRT would say only that no format fits.
    int32_t getOutputDataTypes(DataType* output, int32_t, const DataType* types,
                               int32_t count) const noexcept override {
        if (const char* error = alight_node_check_input_count(count)) return report(error);
        const AlightNodeTensor x = tensor_of(types[0]);
        for (int32_t i = 0; i < count; ++i) {
            const AlightNodeTensor tensor = tensor_of(types[i]);
            if (const char* error = alight_node_check_format(&x, &tensor, i, count)) return report(error);
        }
        *output = types[0];
        return 0;
    }

    // The output has the offsets' height and width, which are checked against the attributes once they are known.
    int32_t getOutputShapes(const DimsExprs* inputs, int32_t count, const DimsExprs*, int32_t, DimsExprs* output,
                            int32_t, IExprBuilder&) noexcept override {
        if (const char* error = alight_node_check_input_count(count)) return report(error);
        const DimsExprs &x = inputs[0], &weight = inputs[1], &offset = inputs[2];
        if (x.nbDims != 4 || weight.nbDims != 4 || offset.nbDims != 4)
            return report("X, W and offset must have four dimensions");
        *output = offset;
        output->d[0] = x.d[0];
        output->d[1] = weight.d[0];
        return 0;
    }

    bool supportsFormatCombination(int32_t position, const DynamicPluginTensorDesc* tensors, int32_t inputs,
                                   int32_t) noexcept override {
        const AlightNodeTensor x = tensor_of(tensors[0].desc), tensor = tensor_of(tensors[position].desc);
        return !alight_node_check_format(&x, &tensor, position, inputs);
    }

    // Dynamic shapes wait for onShapeChange, which the builder also calls.
    int32_t configurePlugin(const DynamicPluginTensorDesc* inputs, int32_t count, const DynamicPluginTensorDesc* output,
                            int32_t) noexcept override {
        if (const char* error = alight_node_check_input_count(count)) return report(error);
        node_.input_count = count;
        PluginTensorDesc descs[ALIGHT_NODE_MAX_TENSORS];
        for (int32_t i = 0; i <= count; ++i) {
            descs[i] = i < count ? inputs[i].desc : output->desc;
            if (!is_static(descs[i].dims)) return 0;
        }
        return onShapeChange(descs, count, descs + count, 1);
    }

    // Each tile is a tactic, so TensorRT times them on the board and keeps the fastest in the engine.
    int32_t getNbTactics() noexcept override { return alight_deform_cuda_tile_count(); }

    int32_t getValidTactics(int32_t* tactics, int32_t count) noexcept override {
        std::iota(tactics, tactics + count, 1);
        return 0;
    }

    int32_t setTactic(int32_t tactic) noexcept override {
        tile_ = tactic;
        return 0;
    }

    int32_t onShapeChange(const PluginTensorDesc* inputs, int32_t count, const PluginTensorDesc* output,
                          int32_t) noexcept override {
        node_.input_count = count;
        AlightDeformCudaCall call;
        return report(bind(inputs, *output, nullptr, nullptr, call));
    }

    int32_t enqueue(const PluginTensorDesc* inputs, const PluginTensorDesc* output, const void* const* input_data,
                    void* const* output_data, void*, cudaStream_t stream) noexcept override {
        AlightDeformCudaCall call;
        if (const char* error = bind(inputs, *output, input_data, *output_data, call)) return report(error);
        call.tile = tile_;
        return report(alight_deform_cuda_launch(&call, stream));
    }

    IPluginV3* attachToContext(IPluginResourceContext*) noexcept override { return clone(); }

    const PluginFieldCollection* getFieldsToSerialize() noexcept override {
        return fields_.of(node_, ALIGHT_NODE_FIELDS);
    }

private:
    const char* bind(const PluginTensorDesc* inputs, const PluginTensorDesc& output, const void* const* input_data,
                     void* output_data, AlightDeformCudaCall& call) const {
        const int32_t count = node_.input_count;  // enqueue is not told it
        if (const char* error = alight_node_check_input_count(count)) return error;
        AlightNodeTensor tensors[ALIGHT_NODE_MAX_TENSORS];
        for (int32_t i = 0; i < count; ++i) tensors[i] = tensor_of(inputs[i], input_data ? input_data[i] : nullptr);
        tensors[count] = tensor_of(output, output_data);
        return alight_node_bind(&node_, tensors, &call);
    }

    AlightNode node_;
    int32_t tile_ = 0;
    Fields fields_;
};

class Creator final : public IPluginCreatorV3One {
public:
    const char* getPluginName() const noexcept override { return kName; }
    const char* getPluginVersion() const noexcept override { return kVersion; }
    const char* getPluginNamespace() const noexcept override { return kNamespace; }

    const PluginFieldCollection* getFieldNames() noexcept override { return field_names_; }

    // An ONNX node's attributes and a serialised engine's arrive alike.
    IPluginV3* createPlugin(const char*, const PluginFieldCollection* fields, TensorRTPhase) noexcept override {
        AlightNode node = defaults_;
        for (int32_t i = 0; fields && i < fields->nbFields; ++i) {
            const PluginField& field = fields->fields[i];
            const bool holds_integers = field.type == PluginFieldType::kINT32;
            const auto* values = holds_integers ? static_cast<const int32_t*>(field.data) : nullptr;
            if (report(alight_node_set(&node, {field.name, values, field.length}))) return nullptr;
        }
        return new (std::nothrow) Plugin(node);
    }

private:
    const AlightNode defaults_ = alight_node_default();
    Fields fields_;
    const PluginFieldCollection* const field_names_ = fields_.of(defaults_, ALIGHT_NODE_ATTRIBUTES);
};

}  // namespace

extern "C" ALIGHT_API void setLoggerFinder(ILoggerFinder* finder) { logger_finder = finder; }

extern "C" ALIGHT_API IPluginCreatorInterface* const* getCreators(int32_t& count) {
    static Creator creator;
    static IPluginCreatorInterface* const creators[] = {&creator};
    count = 1;
    return creators;
}
