<?xml version="1.0" encoding="UTF-8"?>
<sbml xmlns="http://www.sbml.org/sbml/level3/version2/core" level="3" version="2">
  <model id="three_compartments" name="Three compartments" substanceUnits="dimensionless" timeUnits="h" extentUnits="dimensionless">
    <notes>
      <body xmlns="http://www.w3.org/1999/xhtml">
        <p>A drug moves between blood and tissue, and is excreted from the blood.</p>
        <p>Example 2.7 of Hug S (2014). From low-dimensional model selection to high-dimensional inference: tailoring Bayesian methods to biological dynamical systems. Thesis, Technische Universität München.</p>
        <p>The source prints dz3/dt with a minus sign; excretion fills the end compartment. The source gives no time unit; hours are our choice.</p>
      </body>
    </notes>
    <listOfUnitDefinitions>
      <unitDefinition id="h">
        <listOfUnits>
          <unit kind="second" exponent="1" scale="0" multiplier="3600"/>
        </listOfUnits>
      </unitDefinition>
      <unitDefinition id="per_h">
        <listOfUnits>
          <unit kind="second" exponent="-1" scale="0" multiplier="3600"/>
        </listOfUnits>
      </unitDefinition>
    </listOfUnitDefinitions>
    <listOfCompartments>
      <compartment id="body" name="Body" spatialDimensions="3" size="1" units="litre" constant="true"/>
    </listOfCompartments>
    <listOfSpecies>
      <species id="transfer" name="Share of the dose in blood, z1" compartment="body" initialAmount="0.95" substanceUnits="dimensionless" hasOnlySubstanceUnits="true" boundaryCondition="false" constant="false"/>
      <species id="tissue" name="Share of the dose in tissue, z2" compartment="body" initialAmount="0.05" substanceUnits="dimensionless" hasOnlySubstanceUnits="true" boundaryCondition="false" constant="false"/>
      <species id="excreted" name="Share of the dose excreted, z3" compartment="body" initialAmount="0" substanceUnits="dimensionless" hasOnlySubstanceUnits="true" boundaryCondition="false" constant="false"/>
    </listOfSpecies>
    <listOfParameters>
      <parameter id="a21" name="Uptake rate" value="0.25" units="per_h" constant="true"/>
      <parameter id="a12" name="Release rate" value="0.2" units="per_h" constant="true"/>
      <parameter id="a31" name="Excretion rate" value="0.1" units="per_h" constant="true"/>
    </listOfParameters>
    <listOfReactions>
      <reaction id="uptake" name="Uptake" reversible="false">
        <listOfReactants>
          <speciesReference species="transfer" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="tissue" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> a21 </ci>
              <ci> transfer </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="release" name="Release" reversible="false">
        <listOfReactants>
          <speciesReference species="tissue" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="transfer" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> a12 </ci>
              <ci> tissue </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="excretion" name="Excretion" reversible="false">
        <listOfReactants>
          <speciesReference species="transfer" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="excreted" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> a31 </ci>
              <ci> transfer </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
    </listOfReactions>
  </model>
</sbml>
