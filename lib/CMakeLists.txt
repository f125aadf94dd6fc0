# yaml-cpp 0.8 renamed its target.
set(yaml $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp>)

podpool_layer(base Boost::headers fmt::fmt nlohmann_json::nlohmann_json spdlog::spdlog
              Threads::Threads)
podpool_layer(input podpool_base ${yaml})
podpool_layer(crypto podpool_base OpenSSL::Crypto)

# Decisions, which can reach no I/O.
podpool_layer(pool podpool_base)
podpool_layer(pool/replicas podpool_pool)
podpool_layer(pool/blocks podpool_pool)
podpool_layer(demand podpool_pool podpool_input podpool_crypto Boost::url PkgConfig::re2)
podpool_layer("pods;pods/presets" podpool_demand)
podpool_layer(budget podpool_pods)
podpool_layer(profiles podpool_budget podpool_crypto PkgConfig::re2)
podpool_layer(config podpool_profiles Boost::url)
podpool_layer(ports podpool_demand)
podpool_layer(backend podpool_pods podpool_ports podpool_crypto)
podpool_layer(metrics podpool_budget prometheus-cpp::core)
podpool_layer(election podpool_ports)
podpool_layer(control podpool_pool_replicas podpool_pool_blocks podpool_profiles
              podpool_election podpool_metrics)

# I/O, which can reach no controller.
podpool_layer(io podpool_base OpenSSL::SSL)
podpool_layer(net podpool_io podpool_crypto Boost::url)
podpool_layer(kube podpool_net podpool_pods podpool_ports simdjson::simdjson)
podpool_layer(backend/http podpool_net podpool_ports)
podpool_layer(backend/kubernetes podpool_kube podpool_backend podpool_backend_http)
podpool_layer(backend/local podpool_backend podpool_backend_http)
podpool_layer(runs podpool_kube podpool_config ${LIBARCHIVE})
podpool_layer(jobs podpool_kube podpool_config)
podpool_layer(check podpool_backend_kubernetes podpool_jobs)

podpool_layer(api podpool_control podpool_jobs)

target_compile_definitions(podpool_io PUBLIC BOOST_ASIO_SEPARATE_COMPILATION)
set_source_files_properties(base/version.cpp PROPERTIES
                            COMPILE_DEFINITIONS PODPOOL_VERSION="${PROJECT_VERSION}")

podpool_embed_python(podpool_backend backend/python_package.cpp)

file(GLOB assets CONFIGURE_DEPENDS api/assets/*)
podpool_embed(${assets})
set_source_files_properties(api/assets.cpp PROPERTIES
                            INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
