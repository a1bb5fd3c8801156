<?xml version="1.0" encoding="UTF-8"?>
<sbml xmlns="http://www.sbml.org/sbml/level3/version2/core" level="3" version="2">
  <model id="epo_receptor_plain" name="Epo receptor, plain" substanceUnits="pmol" timeUnits="min" extentUnits="pmol">
    <notes>
      <body xmlns="http://www.w3.org/1999/xhtml">
        <p>Epo binds its receptor and is taken up, then recycled or degraded. The receptor starts at B_max, its level without ligand. The values are the best fit, rounded.</p>
        <p>Equations from Materials and Methods of Raue A, Schilling M, Bachmann J, et al. (2013). Lessons learned from quantitative dynamical modeling in systems biology. PLoS ONE 8(9), e74335. doi:10.1371/journal.pone.0074335.</p>
        <p>The model is that of Becker V, Schilling M, Bachmann J, Baumann U, Raue A, et al. (2010). Covering a broad dynamic range: information processing at the erythropoietin receptor. Science 328, 1404–1408.</p>
      </body>
    </notes>
    <listOfUnitDefinitions>
      <unitDefinition id="min">
        <listOfUnits>
          <unit kind="second" exponent="1" scale="0" multiplier="60"/>
        </listOfUnits>
      </unitDefinition>
      <unitDefinition id="pmol">
        <listOfUnits>
          <unit kind="mole" exponent="1" scale="-12" multiplier="1"/>
        </listOfUnits>
      </unitDefinition>
      <unitDefinition id="pM">
        <listOfUnits>
          <unit kind="mole" exponent="1" scale="-12" multiplier="1"/>
          <unit kind="litre" exponent="-1" scale="0" multiplier="1"/>
        </listOfUnits>
      </unitDefinition>
      <unitDefinition id="per_pM_per_min">
        <listOfUnits>
          <unit kind="mole" exponent="-1" scale="-12" multiplier="1"/>
          <unit kind="litre" exponent="1" scale="0" multiplier="1"/>
          <unit kind="second" exponent="-1" scale="0" multiplier="60"/>
        </listOfUnits>
      </unitDefinition>
      <unitDefinition id="per_min">
        <listOfUnits>
          <unit kind="second" exponent="-1" scale="0" multiplier="60"/>
        </listOfUnits>
      </unitDefinition>
    </listOfUnitDefinitions>
    <listOfCompartments>
      <compartment id="culture" name="Cell culture" spatialDimensions="3" size="1" units="litre" constant="true"/>
    </listOfCompartments>
    <listOfSpecies>
      <species id="Epo" name="Free Epo" compartment="culture" substanceUnits="pmol" hasOnlySubstanceUnits="false" boundaryCondition="false" constant="false"/>
      <species id="EpoR" name="Free receptor" compartment="culture" substanceUnits="pmol" hasOnlySubstanceUnits="false" boundaryCondition="false" constant="false"/>
      <species id="Epo_EpoR" name="Complex on the membrane" compartment="culture" initialConcentration="0" substanceUnits="pmol" hasOnlySubstanceUnits="false" boundaryCondition="false" constant="false"/>
      <species id="Epo_EpoR_i" name="Internalised complex" compartment="culture" initialConcentration="0" substanceUnits="pmol" hasOnlySubstanceUnits="false" boundaryCondition="false" constant="false"/>
      <species id="dEpo_i" name="Degraded Epo in the cell" compartment="culture" initialConcentration="0" substanceUnits="pmol" hasOnlySubstanceUnits="false" boundaryCondition="false" constant="false"/>
      <species id="dEpo_e" name="Degraded Epo in the medium" compartment="culture" initialConcentration="0" substanceUnits="pmol" hasOnlySubstanceUnits="false" boundaryCondition="false" constant="false"/>
    </listOfSpecies>
    <listOfParameters>
      <parameter id="init_Epo" name="Initial Epo" value="1347" units="pM" constant="true"/>
      <parameter id="init_EpoR" name="Initial receptor, B_max" value="496" units="pM" constant="true"/>
      <parameter id="kon" name="Binding rate constant" value="0.0001124" units="per_pM_per_min" constant="true"/>
      <parameter id="koff" name="Release of Epo" value="0.08069" units="per_min" constant="true"/>
      <parameter id="kt" name="Receptor turnover" value="0.01601" units="per_min" constant="true"/>
      <parameter id="ke" name="Endocytosis" value="0.05546" units="per_min" constant="true"/>
      <parameter id="kex" name="Recycling" value="0.000578" units="per_min" constant="true"/>
      <parameter id="kdi" name="Degradation, retained in the cell" value="0.001273" units="per_min" constant="true"/>
      <parameter id="kde" name="Degradation, released to the medium" value="0.01199" units="per_min" constant="true"/>
    </listOfParameters>
    <listOfInitialAssignments>
      <initialAssignment symbol="Epo">
        <math xmlns="http://www.w3.org/1998/Math/MathML">
          <ci> init_Epo </ci>
        </math>
      </initialAssignment>
      <initialAssignment symbol="EpoR">
        <math xmlns="http://www.w3.org/1998/Math/MathML">
          <ci> init_EpoR </ci>
        </math>
      </initialAssignment>
    </listOfInitialAssignments>
    <listOfReactions>
      <reaction id="v1" name="Binding" reversible="false">
        <listOfReactants>
          <speciesReference species="Epo" stoichiometry="1" constant="true"/>
          <speciesReference species="EpoR" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="Epo_EpoR" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> culture </ci>
              <ci> kon </ci>
              <ci> Epo </ci>
              <ci> EpoR </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v2" name="Release" reversible="false">
        <listOfReactants>
          <speciesReference species="Epo_EpoR" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="Epo" stoichiometry="1" constant="true"/>
          <speciesReference species="EpoR" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> culture </ci>
              <ci> koff </ci>
              <ci> Epo_EpoR </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v3" name="Receptor supply" reversible="false">
        <listOfProducts>
          <speciesReference species="EpoR" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> culture </ci>
              <ci> kt </ci>
              <ci> init_EpoR </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v4" name="Receptor removal" reversible="false">
        <listOfReactants>
          <speciesReference species="EpoR" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> culture </ci>
              <ci> kt </ci>
              <ci> EpoR </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v5" name="Endocytosis" reversible="false">
        <listOfReactants>
          <speciesReference species="Epo_EpoR" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="Epo_EpoR_i" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> culture </ci>
              <ci> ke </ci>
              <ci> Epo_EpoR </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v6" name="Recycling" reversible="false">
        <listOfReactants>
          <speciesReference species="Epo_EpoR_i" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="Epo" stoichiometry="1" constant="true"/>
          <speciesReference species="EpoR" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> culture </ci>
              <ci> kex </ci>
              <ci> Epo_EpoR_i </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v7" name="Degradation, retained" reversible="false">
        <listOfReactants>
          <speciesReference species="Epo_EpoR_i" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="dEpo_i" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> culture </ci>
              <ci> kdi </ci>
              <ci> Epo_EpoR_i </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v8" name="Degradation, released" reversible="false">
        <listOfReactants>
          <speciesReference species="Epo_EpoR_i" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="dEpo_e" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> culture </ci>
              <ci> kde </ci>
              <ci> Epo_EpoR_i </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
    </listOfReactions>
  </model>
</sbml>
